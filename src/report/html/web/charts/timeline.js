// Who runs when, above the power of the plan and of back-to-back. Rows are the members of phases,
// or readings of the power sensor.
'use strict';
kit.charts.timeline = (rows, {categories}) => {
  const {mark, at, colours} = kit;
  const pitch = categories.length <= 24 ? 19 : 10;
  const lanesEnd = pitch * categories.length;
  const powerTop = lanesEnd + 34;
  const height = powerTop + 170;
  const position = new Map(categories.map((name, i) => [name, i]));
  const select = (plan, kind) => rows.filter(row => row.plan === plan && row.kind === kind);
  const ms = seconds => `${Number((1e3 * seconds).toPrecision(3))} ms`;

  const bars = select('plan', 'phase').map(row => ({
    ...row, lane: position.get(row.workload), colour: kit.mechanisms[row.mechanism].colour,
    text: row.sms === null ? '' : String(row.sms),
    tip: `Phase ${row.phase}: ${row.start_s.toFixed(3)} to ${row.end_s.toFixed(3)} s\n` +
         `${row.workload}${row.sms === null ? '' : ` on ${row.sms} SMs`}, ` +
         `${kit.mechanisms[row.mechanism].label}\nprogress ${row.progress.toFixed(2)}\n` +
         (row.p99_s === null ? '' : `p50 ${ms(row.p50_s)}, p99 ${ms(row.p99_s)}\n`) +
         `${kit.figure(row.power_w, row.power_ci_w, 0)} W in all (${row.origin})`}));

  const power = (plan, label, colour) => {
    const phases = select(plan, 'phase').filter((row, i, all) => row.phase !== all[i - 1]?.phase);
    const trace = select(plan, 'sensor').map(row => ({...row}));
    const steps = phases.flatMap(row => [row.start_s, row.end_s].map(s => ({
      s, w: row.power_w, low: row.power_w - row.power_ci_w, high: row.power_w + row.power_ci_w})));
    const end = {scale: 'x', value: phases.at(-1).end_s};
    const dash = [4, 3];
    return {
      data: [{name: `${plan}_steps`, values: steps}, {name: `${plan}_trace`, values: trace}],
      key: [...(trace.length ? [{label: `${label}: power sensor`, colour, shape: 'stroke'}] : []),
            {label: `${label}: power in trials`, colour, shape: 'stroke', dash}],
      marks: [
        mark('area', `${plan}_steps`, {x: at('x', 's'), y: at('w', 'low'), y2: at('w', 'high'),
                                      fill: colour, opacity: 0.14}),
        mark('line', `${plan}_steps`, {x: at('x', 's'), y: at('w', 'w'), stroke: colour,
                                      strokeWidth: trace.length ? 1 : 1.5, strokeDash: dash}),
        mark('line', `${plan}_trace`, {x: at('x', 'start_s'), y: at('w', 'power_w'), stroke: colour,
                                      strokeWidth: 1.8}),
        mark('rule', null, {x: end, y: plan === 'plan' ? powerTop : powerTop - 20, y2: height,
                            stroke: colour, strokeWidth: 0.8}),
        mark('text', null, {x: {...end, offset: -5}, align: 'right', fontSize: 12, fill: colour,
                            y: plan === 'plan' ? height - 7 : powerTop - 9,
                            text: `${label} ends at ${end.value.toPrecision(3)} s`}),
      ],
    };
  };
  const lines = [power('back_to_back', 'back-to-back', '#6b7683'), power('plan', 'plan', colours.red)];

  const most = values => kit.extent(values, 0, 0)[1];
  const y = kit.bands('y', kit.shortened(categories, 190), [0, lanesEnd], {paddingInner: 0.14});
  const middle = {...at('y', 'lane'), band: 0.5};
  const key = [...kit.used(kit.mechanisms, bars, 'mechanism').map(style => ({...style, shape: 'square'})),
               ...(bars.some(row => row.predicted)
                   ? [{label: 'pale: predicted', colour: '#c5ccd4', shape: 'square'}] : []),
               ...lines[1].key, ...lines[0].key];
  return kit.withKey(key, {
    ...kit.frame(kit.full, height),
    signals: [y.signal],
    data: [{name: 'bars', values: bars}, ...lines.flatMap(line => line.data)],
    scales: [y.scale,
             kit.linear('x', [0, most(rows.map(row => row.end_s ?? row.start_s))], 'width'),
             kit.linear('w', [0, 1.05 * most(kit.ends(rows, 'power_w', 'power_ci_w'))], [height, powerTop])],
    axes: [y.axis('left', {labelFontSize: pitch > 12 ? 11.5 : 9, grid: true, bandPosition: 0.5}),
           kit.axis('x', 'bottom', 'Seconds', {grid: false, tickCount: 10}),
           kit.axis('w', 'left', 'GPU power, W', {tickCount: 4, domain: false, ticks: false})],
    marks: [
      mark('rect', 'bars', {x: at('x', 'start_s'), x2: at('x', 'end_s'), y: at('y', 'lane'),
                            height: {scale: 'y', band: 1}, fill: {field: 'colour'},
                            fillOpacity: {signal: 'datum.predicted ? 0.45 : 1'},
                            stroke: '#fff', strokeWidth: 0.6, tooltip: {field: 'tip'}}),
      ...(pitch > 12 ? [mark('text', 'bars', {
        x: {scale: 'x', signal: '(datum.start_s + datum.end_s) / 2'}, y: middle, align: 'center',
        baseline: 'middle', fontSize: 10.5,
        fill: {signal: 'datum.mechanism == "green" && !datum.predicted ? "#fff" : "#111"'},
        text: {signal: 'scale("x", datum.end_s - datum.start_s) > 7 * length(datum.text) + 3 ? datum.text : ""'},
      }, {interactive: false})] : []),
      ...lines.flatMap(line => line.marks),
    ],
  }, 7);
};
