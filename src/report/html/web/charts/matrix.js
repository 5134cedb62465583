// A ratio for every pair of the categories: blue is better than 1, and orange is worse.
'use strict';
kit.charts.matrix = (rows, {categories, options}) => {
  const {mark, at} = kit;
  const {field, lower_is_better: lowerIsBetter} = options;
  const count = categories.length;
  const side = Math.min(56 * count, options.wide ? 900 : 412);
  const cell = side / count;
  const numbered = cell >= 24;
  const fontSize = Math.min(11.5, Math.max(cell - 1, 6));

  const [least, most] = kit.extent([0.98, 1.02, ...rows.map(row => row[field])], 0, 0);
  const reach = Math.max(1 - least, most - 1, 0.15);
  const neutral = '#f4f4f2';
  // Both ends are light enough for dark numbers.
  const shade = value => vegaModules['vega-scale'].interpolateColors(
      [neutral, (value < 1) === lowerIsBetter ? '#3b97d6' : '#e88a2a'], 'rgb')(Math.abs(value - 1) / reach);

  const position = new Map(categories.map((name, i) => [name, i]));
  const seat = (name, sms) => sms === null ? name : `${name} on ${sms} SMs`;
  const cells = rows.flatMap(row => {
    const value = row[field];
    const clear = row.predicted || Math.abs(value - 1) > (row[`${field}_ci`] ?? 0);
    const common = {
      shown: clear ? value : 1, predicted: row.predicted, text: value.toFixed(2),
      tip: `${seat(row.workload, row.sms)} + ${seat(row.partner, row.partner_sms)}\n` +
           `${kit.mechanisms[row.mechanism].label}\n${kit.ratios(row)}\n` +
           `configurations tried: ${row.tried}`};
    const [a, b] = [position.get(row.workload), position.get(row.partner)];
    return [{...common, x: a, y: b}, ...(a === b ? [] : [{...common, x: b, y: a}])];
  });

  const labels = kit.shortened(categories, Math.max(100, Math.min(190, (kit.half - side) / 1.5)));
  const x = kit.bands('x', labels, [0, side]);
  const y = kit.bands('y', labels, [0, side]);
  const guessed = cells.filter(each => each.predicted);
  const centre = {x: {...at('x', 'x'), band: 0.5}, y: {...at('y', 'y'), band: 0.5}};
  const gap = cell > 12 ? 1.5 : 0.5;
  const corner = Math.max(4, Math.min(9, cell / 4));
  return {
    width: side, height: side,
    signals: [x.signal, y.signal],
    data: [{name: 'cells', values: cells}, {name: 'guessed', values: guessed}],
    scales: [x.scale, y.scale,
             {name: 'shade', domain: [least, 1, most], zero: false, interpolate: 'rgb',
              range: [shade(least), neutral, shade(most)]},
             {name: 'corner', type: 'ordinal', domain: ['predicted'], range: ['M-1,-1H1L-1,1Z']}],
    axes: [x.axis('top', {labelAngle: numbered ? -45 : -90, labelAlign: 'left',
                          labelBaseline: 'middle', labelPadding: 6, labelFontSize: fontSize}),
           y.axis('left', {labelFontSize: fontSize})],
    legends: [{fill: 'shade', orient: 'bottom', direction: 'horizontal', offset: 12, tickCount: 5,
               gradientLength: Math.max(200, Math.min(side, 412) - (guessed.length ? 100 : 0)), gradientThickness: 8,
               labelFontSize: 11.5, labelColor: kit.quiet, format: '.2f',
               title: options.legend, titleLimit: 400},
              ...(guessed.length ? [{shape: 'corner', orient: 'bottom', symbolFillColor: kit.quiet,
                                     symbolStrokeWidth: 0, symbolSize: 80}] : [])],
    marks: [
      mark('rect', 'cells', {x: at('x', 'x'), y: at('y', 'y'), width: cell - gap, height: cell - gap,
                             fill: at('shade', 'shown'), tooltip: {field: 'tip'}}),
      mark('path', 'guessed', {x: at('x', 'x'), y: at('y', 'y'), path: `M0,0h${corner}L0,${corner}Z`,
                               fill: kit.ink, opacity: numbered ? 0.6 : 0.3}, {interactive: false}),
      ...(numbered ? [mark('text', 'cells', {
        ...centre, dx: -gap / 2, text: {field: 'text'}, align: 'center', baseline: 'middle',
        fontSize: cell < 30 ? 10 : 11.5, fill: '#0d141b',
        fontStyle: {signal: 'datum.predicted ? "italic" : "normal"'}}, {interactive: false})] : []),
    ],
  };
};
