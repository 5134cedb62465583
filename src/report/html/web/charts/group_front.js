// Every group's energy against its throughput, with a line through those on the front.
'use strict';
kit.charts.group_front = rows => {
  const all = rows.map(row => ({...row, ...kit.mechanisms[row.mechanism],
                                tip: `${row.configuration}\n${kit.ratios(row)}`}));
  const front = all.filter(row => row.on_front);
  const key = [...kit.used(kit.mechanisms, rows, 'mechanism'), ...kit.hollowKey(rows),
               {label: 'the front', colour: kit.ink, shape: 'stroke'}];
  return kit.withKey(key, kit.tradeOff(
      all, front,
      [{name: 'rest', values: all.filter(row => !row.on_front)}, {name: 'front', values: front}],
      place => [
        kit.points('rest', {...place, size: 20, strokeWidth: 0.6, opacity: rows.length > 60 ? 0.45 : 0.8}),
        kit.mark('line', 'front', {...place, stroke: kit.ink, strokeWidth: 1.4}),
        kit.points('front', place),
      ]), 4);
};
