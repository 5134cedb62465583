// A row for each plan, with its energy, its throughput, and the goal's own measure if that is
// neither.
'use strict';
kit.charts.strategies = (rows, {options}) => {
  const {mark, at, colours} = kit;
  const all = rows.map((row, i) => ({
    ...row, i, colour: row.recommended ? colours.red : colours.blue,
    shape: row.recommended ? 'diamond' : 'circle', tip: `${row.strategy}\n${kit.ratios(row)}`}));
  const height = 26 * rows.length;
  const y = kit.bands('y', rows.map(row => row.strategy + (row.too_slow ? ' (too slow)' : '')),
                      [0, height]);
  const middle = {...at('y', 'i'), band: 0.5};

  const measures = [['energy_ratio', 'Energy', 'lower'], ['throughput', 'Throughput', 'higher']];
  if (options.objective === 'edp') measures.unshift(['edp_ratio', 'Energy × time', 'lower']);
  if (options.objective === 'latency') measures.unshift(['latency_ratio', 'Latency', 'lower']);
  const pitch = 880 / measures.length;

  const panel = ([field, name, better], place) => {
    const left = place * pitch;
    const right = left + pitch - 120;
    const title = `${name}${measures.length > 2 ? '' : ' against back-to-back'} (${better} is better)`;
    const ci = `${field}_ci`;
    for (const row of all) row[`${field}_text`] = `${kit.figure(row[field], row[ci] ?? null, 3)}×`;
    return {
      scale: kit.linear(field, kit.extent([1, ...kit.ends(rows, field, ci)], 0.05), [left, right]),
      axis: kit.axis(field, 'bottom', title, {tickCount: measures.length > 2 ? 3 : 5}),
      marks: [
        mark('rule', 'all', {x: left, x2: right, y: middle, stroke: '#edf0f3'}),
        mark('rule', null, {x: {scale: field, value: 1}, y: 0, y2: height, stroke: kit.quiet,
                            strokeDash: [3, 3], strokeWidth: 0.8}),
        kit.whiskers('all', 'x', field, field, ci, {y: middle, strokeWidth: 1.4}),
        kit.points('all', {x: at(field, field), y: middle, size: 70}),
        mark('text', 'all', {x: right + 8, y: middle, baseline: 'middle', text: {field: `${field}_text`}}),
      ],
    };
  };
  const panels = measures.map(panel);
  const key = [...all.filter(row => row.recommended).map(row => ({...row, label: 'the plan on this page'})),
               ...(rows[0].predicted ? [] : [{label: 'as run', colour: colours.blue, shape: 'circle'}]),
               ...kit.hollowKey(rows).map(entry => ({...entry, colour: colours.blue})),
               {label: 'back-to-back', colour: kit.quiet, shape: 'stroke', dash: [3, 3]}];
  return kit.withKey(key, {
    width: 850, height,
    signals: [y.signal],
    data: [{name: 'all', values: all}],
    scales: [y.scale, ...panels.map(each => each.scale)],
    axes: [y.axis('left', {minExtent: 160, labelFontSize: 12, labelPadding: 10}),
           ...panels.map(each => each.axis)],
    marks: panels.flatMap(each => each.marks),
  });
};
