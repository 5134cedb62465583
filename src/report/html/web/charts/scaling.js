// A small chart for each of the categories: one column of its rows against SMs.
'use strict';
kit.charts.scaling = (rows, {categories, options}) => {
  const {mark, at, colours} = kit;
  const {field, ci} = options;
  const kinds = {
    groups: {label: 'whole groups of SMs', colour: colours.blue, shape: 'circle'},
    remainder: {label: 'with the remainder', colour: colours.orange, shape: 'diamond'},
    whole: {label: 'the whole GPU', colour: kit.ink, shape: 'square'},
  };
  const count = categories.length;
  const columns = count <= 6 ? count : count <= 8 ? 4 : count <= 10 ? 5 : count <= 36 ? 6 : 8;
  const pitch = Math.min(330, ((count <= 2 ? kit.half : kit.full) - 42) / columns);
  const width = pitch - 20;
  const height = Math.min(170, width * 0.72);
  const rowPitch = height + 48;

  const titles = kit.shortened(categories, width * 0.85);  // Bold letters are wider.
  const panels = categories.map((name, i) => {
    const own = rows.filter(row => row.workload === name).sort((a, b) => a.sms - b.sms).map(row => ({
      ...row, ...kinds[row.partition],
      tip: `${name} on ${row.sms} SMs (${kinds[row.partition].label})\n` +
           `progress ${kit.figure(row.progress, row.progress_ci, 3)}\n` +
           `${kit.figure(row.power_w, row.power_ci_w, 0)} W\n${row.origin}`}));
    // The curve that comes nearest to the whole GPU ends there.
    const nearest = own.findLast(row => row.partition !== 'whole')?.partition;
    const curve = kind => own.filter(
        row => row.partition === kind || (row.partition === 'whole' && kind === nearest));
    const data = {groups: curve('groups'), remainder: curve('remainder'), all: own,
                  title: [{name: titles[i]}]};
    const place = {x: at('x', 'sms'), y: at('y', field)};
    const first = i % columns === 0;
    return mark('group', null, {x: i % columns * pitch, y: Math.floor(i / columns) * rowPitch + 20,
                                width, height}, {
      data: Object.entries(data).map(([kind, values]) =>
          ({name: `${kind}${i}`, values: values.map(row => ({...row}))})),
      axes: [kit.axis('x', 'bottom', i + columns >= count && 'SMs',
                      {grid: false, tickCount: 3, titlePadding: 2}),
             kit.axis('y', 'left', first && options.axis,
                      {tickCount: 4, labels: first, ticks: false, domain: false, titlePadding: 4,
                       format: options.format, gridScale: 'x'})],
      marks: [
        mark('text', `title${i}`,
             {y: -7, text: {field: 'name'}, fontWeight: 'bold', fontSize: 12}),
        ...['groups', 'remainder'].map(kind => mark(
            'line', `${kind}${i}`, {...place, stroke: kinds[kind].colour, strokeWidth: 1.2})),
        kit.whiskers(`all${i}`, 'y', 'y', field, ci, {x: place.x}),
        kit.points(`all${i}`, {...place, size: columns > 6 ? 14 : 24, strokeWidth: 1}),
      ],
    });
  });

  const most = values => kit.extent(values, 0, 0)[1];
  return kit.withKey([...kit.used(kinds, rows, 'partition'), ...kit.hollowKey(rows)], {
    width: columns * pitch - 20, height: Math.ceil(count / columns) * rowPitch - 28,
    scales: [kit.linear('x', [0, most(rows.map(row => row.sms))], [0, width]),
             kit.linear('y', [0, 1.04 * most(kit.ends(rows, field, ci))], [height, 0])],
    marks: panels,
  });
};
