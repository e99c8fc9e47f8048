// plot adds a card with a page.Plot to a parent that is in the document, and returns the uPlot.
function plot(parent, spec) {
  const holder = el('div', {});
  parent.append(el('section', {className: 'card plot'}, el('h2', {}, spec.title), holder));
  const size = () => ({width: holder.clientWidth, height: 210});
  const xText = x => spec.x.names ? spec.x.names[x] ?? '' : number(x);
  const axis = {stroke: '#5b6773', labelSize: 18, labelFont: '12px system-ui, sans-serif', grid: {stroke: '#edf0f3', width: 1}, ticks: {show: false}};
  const chart = new uPlot({
    ...size(),
    legend: {markers: {fill: (_, i) => palette[(i - 1) % palette.length]}},
    cursor: {y: false, drag: {x: false}},
    scales: {x: {time: false, range: () => xRange(spec)}, y: {distr: spec.y.log ? 3 : 1, range: (_, least, most) => yRange(spec, least, most)}},
    axes: [
      {...axis, size: 26, label: spec.x.label, values: (_, xs) => xs.map(xText), ...spec.x.names && {splits: () => spec.xs}},
      {...axis, size: 58, label: spec.y.label, values: (_, ys) => ys.map(y => y === null ? '' : number(y)), ...spec.y.log && {splits: decades, filter: (_, ys) => ys}},
    ],
    series: [
      {label: spec.x.label, value: (_, x) => x === null ? '' : xText(x)},
      ...spec.series.map((series, i) => seriesOptions(spec, series, i)),
    ],
    hooks: {draw: [u => drawIntervals(u, spec)]},
  }, [spec.xs, ...heights(spec)], holder);
  new ResizeObserver(() => chart.setSize(size())).observe(holder);
  return chart;
}

function decades(_, __, least, most) {
  const low = Math.round(Math.log10(least));
  return Array.from({length: Math.round(Math.log10(most)) - low + 1}, (_, i) => Number(`1e${low + i}`));
}

function heights(spec) {
  if (spec.style !== 'stack') return spec.series.map(s => s.values.map(y => spec.y.log && y <= 0 ? null : y));
  let tops = spec.xs.map(() => 0);
  return spec.series.map(s => tops = tops.map((top, i) => top + s.values[i]));
}

function xRange(spec) {
  const first = spec.xs[0], last = spec.xs.at(-1);
  const margin = spec.x.names ? 0.5 : (last - first) / 30 || 1;
  return spec.x.range ?? [first - margin, last + margin];
}

function yRange(spec, least, most) {
  if (least === null) return [1, 10];
  most = Math.max(most, ...spec.series.flatMap(s => s.high ?? []));
  return spec.y.log ? uPlot.rangeLog(least, most, 10, true) : [Math.min(least, 0), most * 1.08 || 1];
}

function seriesOptions(spec, series, index) {
  const colour = palette[index % palette.length];
  const value = (_, __, ___, i) => {
    if (i === null || series.values[i] === null) return '';
    const interval = (series.low?.[i] ?? null) === null ? '' : ` (${number(series.low[i])} to ${number(series.high[i])})`;
    return number(series.values[i]) + interval;
  };
  const options = {label: series.label, stroke: colour, value};
  if (spec.style === 'stack') {
    const bottoms = (u, i) => i > 1 ? u.data[i - 1] : spec.xs.map(() => 0);
    const disp = {y0: {unit: 1, values: bottoms}, y1: {unit: 1, values: (u, i) => u.data[i]}};
    return {...options, fill: colour, width: 0, points: {show: false}, paths: uPlot.paths.bars({size: [0.9], disp})};
  }
  const joined = spec.style !== 'points', size = joined ? 5 : index ? 5 : 9; // so that the first shows round another
  return {...options, width: 2, points: {show: !joined || spec.xs.length <= 40, size, fill: colour}, ...!joined && {paths: () => null}};
}

function drawIntervals(u, spec) {
  const {ctx} = u, cap = 4 * devicePixelRatio;
  const height = y => u.valToPos(Math.max(y, u.scales.y.min), 'y', true);
  ctx.save();
  ctx.lineWidth = devicePixelRatio;
  spec.series.forEach((series, s) => {
    if (!series.low || !u.series[s + 1].show) return;
    ctx.strokeStyle = palette[s % palette.length];
    ctx.beginPath();
    spec.xs.forEach((at, i) => {
      if (series.low[i] === null) return;
      const x = u.valToPos(at, 'x', true), ends = [height(series.low[i]), height(series.high[i])];
      ctx.moveTo(x, ends[0]);
      ctx.lineTo(x, ends[1]);
      for (const y of ends) {
        ctx.moveTo(x - cap, y);
        ctx.lineTo(x + cap, y);
      }
    });
    ctx.stroke();
  });
  ctx.restore();
}
