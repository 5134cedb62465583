// A row for each plan, with its energy on the left and its throughput on the right.
'use strict';
kit.charts.strategies = rows => {
  const {mark, at, colours} = kit;
  const all = rows.map((row, i) => ({
    ...row, i, colour: row.recommended ? colours.red : colours.blue,
    shape: row.recommended ? 'diamond' : 'circle', tip: `${row.strategy}\n${kit.ratios(row)}`}));
  const height = 26 * rows.length;
  const y = kit.bands('y', rows.map(row => row.strategy), [0, height]);
  const middle = {...at('y', 'i'), band: 0.5};

  const panel = (field, left, title) => {
    const right = left + 320;
    const ci = `${field}_ci`;
    for (const row of all) row[`${field}_text`] = `${kit.figure(row[field], row[ci], 3)}×`;
    return {
      scale: kit.linear(field, kit.extent([1, ...kit.ends(rows, field, ci)], 0.05), [left, right]),
      axis: kit.axis(field, 'bottom', title),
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
  const panels = [panel('energy_ratio', 0, 'Energy against back-to-back (lower is better)'),
                  panel('throughput', 440, 'Throughput against back-to-back (higher is better)')];
  const key = [...all.filter(row => row.recommended).map(row => ({...row, label: 'the plan on this page'})),
               ...(rows[0].predicted ? [] : [{label: 'as run', colour: colours.blue, shape: 'circle'}]),
               ...kit.hollowKey(rows).map(entry => ({...entry, colour: colours.blue})),
               {label: 'back-to-back', colour: kit.quiet, shape: 'stroke', dash: [3, 3]}];
  return kit.withKey(key, {
    width: 850, height,
    signals: [y.signal],
    data: [{name: 'all', values: all}],
    scales: [y.scale, ...panels.map(each => each.scale)],
    axes: [y.axis('left', {labelLimit: 150, minExtent: 160, labelFontSize: 12, labelPadding: 10}),
           ...panels.map(each => each.axis)],
    marks: panels.flatMap(each => each.marks),
  });
};
