// For each pair a heading, and under it a bar from back-to-back for each mechanism.
'use strict';
kit.charts.mechanisms = rows => {
  const {mark, at} = kit;
  const pitch = 22;
  const headings = [];
  let top = 0;
  const bars = rows.map((row, i) => {
    if (i === 0 || row.workload !== rows[i - 1].workload || row.partner !== rows[i - 1].partner) {
      top += i === 0 ? 0 : pitch / 2;
      headings.push({text: kit.shortened([row.workload, row.partner], 400).join(' + '), y: top + pitch / 2});
      top += pitch;
    }
    top += pitch;
    return {...row, colour: kit.mechanisms[row.mechanism].colour, y: top - pitch / 2,
            label: row.label + (row.within_limits ? '' : ' (breaks a limit)'),
            energy_ratio_text: `${kit.figure(row.energy_ratio, row.energy_ratio_ci, 3)}×`,
            throughput_text: `${kit.figure(row.throughput, row.throughput_ci, 3)}×`,
            tip: `${row.configuration}\n${kit.ratios(row)}`};
  });

  const y = {field: 'y'};
  const words = (data, x, field, more) =>
      mark('text', data, {x, y, baseline: 'middle', text: {field}, ...more});
  const spec = {width: 1030, height: top, scales: [], axes: [],
                data: [{name: 'bars', values: bars}, {name: 'headings', values: headings}],
                marks: [words('bars', 12, 'label', {fontSize: 12})]};
  for (const [field, title, left] of [
         ['energy_ratio', 'Energy against back-to-back (lower is better)', 200],
         ['throughput', 'Throughput against back-to-back (higher is better)', 630]]) {
    const one = {scale: field, value: 1};
    const domain = kit.extent([1, ...kit.ends(rows, field, `${field}_ci`)], 0.1);
    spec.scales.push(kit.linear(field, domain, [left, left + 300]));
    spec.axes.push(kit.axis(field, 'bottom', title));
    spec.marks.push(
        mark('rect', 'bars', {x: one, x2: at(field, field), yc: y, height: 14, fill: {field: 'colour'},
                              tooltip: {field: 'tip'}}),
        mark('rule', 'bars', {x: one, y: {field: 'y', offset: -pitch / 2},
                              y2: {field: 'y', offset: pitch / 2}, stroke: kit.quiet}),
        kit.whiskers('bars', 'x', field, field, `${field}_ci`, {y, stroke: kit.ink}),
        words('bars', left + 308, `${field}_text`));
  }
  spec.marks.push(words('headings', 0, 'text', {fontSize: 12, fontWeight: 'bold'}));
  return spec;
};
