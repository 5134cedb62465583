// What the model predicted against what trials gave, by the resource that limits each group.
'use strict';
kit.charts.accuracy = (rows, {options}) => {
  const {mark, at, colours} = kit;
  const limits = {
    sms: {label: 'SMs', colour: colours.green, shape: 'square'},
    dram: {label: 'DRAM', colour: colours.blue, shape: 'circle'},
    l2: {label: 'L2', colour: colours.pink, shape: 'diamond'},
    power: {label: 'power limit', colour: colours.orange, shape: 'cross'},
    turns: {label: 'taking turns', colour: kit.quiet, shape: 'triangle-up'},
  };
  const {decimals} = options;
  const all = rows.map(row => ({
    ...row, ...limits[row.limit],
    tip: `${row.workload ? `${row.workload} in ` : ''}${row.configuration}\n` +
         `${row.trial_origin} ${kit.figure(row.trial, row.trial_ci, decimals)}\n` +
         `predicted ${kit.figure(row.model, row.model_ci, decimals)}\n` +
         `limited by: ${limits[row.limit].label}`}));
  const crowded = rows.length > 60;
  const values = crowded ? rows.flatMap(row => [row.trial, row.model])
                         : [...kit.ends(rows, 'trial', 'trial_ci'), ...kit.ends(rows, 'model', 'model_ci')];
  const domain = kit.extent(values, 0.1 * rows[0].trial, 0.04);
  const scale = (name, range) => ({...kit.linear(name, domain, range), clamp: true});
  const place = {x: at('x', 'trial'), y: at('y', 'model')};
  const faint = {opacity: crowded ? 0.09 : 0.4};
  return kit.withKey(kit.used(limits, rows, 'limit'), {
    ...kit.frame(kit.half, 380),
    data: [{name: 'all', values: all}],
    scales: [scale('x', 'width'), scale('y', 'height')],
    axes: [kit.axis('x', 'bottom', `${options.quantity}, ${rows[0].trial_origin}`),
           kit.axis('y', 'left', `${options.quantity}, predicted`)],
    marks: [
      kit.whiskers('all', 'y', 'y', 'model', 'model_ci', {x: place.x, ...faint}),
      kit.whiskers('all', 'x', 'x', 'trial', 'trial_ci', {y: place.y, ...faint}),
      kit.points('all', {...place, size: crowded ? 16 : 44, strokeWidth: 0.5, opacity: 0.75}),
      mark('rule', null, {x: 0, y: {signal: 'height'}, x2: {signal: 'width'}, y2: 0, stroke: kit.ink,
                          strokeWidth: 0.8}, {interactive: false}),
    ],
  });
};
