// Whole plans' energy against their throughput: a front for each choice of trials, and the plan
// that was run.
'use strict';
kit.charts.plan_front = rows => {
  const {colours} = kit;
  const fronts = {
    all: {label: 'all trials', colour: colours.blue, shape: 'circle', predicted: true},
    pairs: {label: 'pairs only', colour: colours.green, shape: 'square', predicted: true},
    streams: {label: 'streams only', colour: colours.orange, shape: 'triangle-up', predicted: true},
  };
  const run = {label: 'the plan, as run', colour: colours.red, shape: 'diamond'};
  const all = rows.map(row => {
    const style = row.predicted ? fronts[row.among] : run;
    return {...row, ...style,
            tip: `${style.label}${row.predicted && row.plan ? `: ${row.plan}` : ''}\n${kit.ratios(row)}`};
  });
  const names = Object.keys(fronts).reverse();
  const data = [...names.map(name => ({name, values: all.filter(row => row.among === name)})),
                {name: 'run', values: all.filter(row => !row.predicted)}];
  const key = [...kit.used(fronts, rows, 'among'), ...(rows.some(row => !row.predicted) ? [run] : [])];
  return kit.withKey(key, kit.tradeOff(all, all.filter(row => row.plan), data, place => [
    ...names.flatMap(name => [
      kit.mark('line', name, {...place, stroke: fronts[name].colour, strokeWidth: 1.4}),
      kit.points(name, {...place, size: {signal: 'datum.plan ? 60 : 20'}})]),
    kit.points('run', {...place, size: 70}),
  ]), 4);
};
