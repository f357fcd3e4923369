// The console's three uPlot charts. Each maker returns a function that shows new values.

const root = getComputedStyle(document.documentElement);
const colour = (name) => root.getPropertyValue(`--${name}`).trim();
const em = parseFloat(root.fontSize);
const font = `${Math.round(0.85 * em)}px ${root.fontFamily}`;

function axis(options) {
  const grid = { stroke: `${colour("line")}90`, width: 1 };
  return { stroke: colour("muted"), font, grid, ticks: { show: false }, gap: 4, size: 1.9 * em, ...options };
}

function chart(box, options) {
  const size = () => ({ width: box.clientWidth, height: box.clientHeight });
  const still = { legend: { show: false }, cursor: { show: false }, padding: [8, 14, 0, 0] };
  const plot = new uPlot({ ...size(), ...still, ...options }, options.series.map(() => []), box);
  new ResizeObserver(() => plot.setSize(size())).observe(box);
  return plot;
}

const line = (stroke, width) => ({ stroke, width, points: { show: false } });

function segment(plot, stroke, from, to) {
  const at = ([x, y]) => [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
  plot.ctx.save();
  Object.assign(plot.ctx, { strokeStyle: stroke, lineWidth: devicePixelRatio });
  plot.ctx.beginPath();
  plot.ctx.moveTo(...at(from));
  plot.ctx.lineTo(...at(to));
  plot.ctx.stroke();
  plot.ctx.restore();
}

export function tracesChart(box, count) {
  let labels = [];
  const short = (label) => (label.length > 7 ? `…${label.slice(-6)}` : label);
  const plot = chart(box, {
    scales: { x: { time: false }, y: { range: () => [0.3 - labels.length, 0.7] } },
    axes: [
      axis({ values: (_, seconds) => seconds.map((s) => `${s} s`), incrs: [1, 2] }),
      axis({
        size: 4 * em,
        grid: { show: false },
        splits: () => labels.map((_, row) => row + 1 - labels.length),
        values: (_, rows) => rows.map((row) => short(labels[Math.abs(row)])),
      }),
    ],
    series: [{}, ...Array.from({ length: count }, () => line(`${colour("blue")}d0`, 1))],
  });
  return (scope) => {
    labels = scope.labels;
    const times = scope.traces[0].map((_, sample) => sample / scope.rate_hz);
    const rows = Array.from({ length: count }, (_, row) =>
      times.map((_, sample) => {
        const value = scope.traces[row]?.[sample] ?? null;
        return value === null ? null : value - row;
      }),
    );
    plot.setData([times, ...rows]);
  };
}

export function spectrumChart(box) {
  let targets = [];
  let range = [0, 0];
  const markTargets = (plot) => {
    const stroke = colour("amber") + (targets.length > 12 ? "50" : "c0");
    for (const hz of targets) segment(plot, stroke, [hz, range[0]], [hz, range[1]]);
  };
  const plot = chart(box, {
    scales: { x: { time: false }, y: { range: () => range } },
    axes: [axis({ values: (_, hz) => hz.map((f) => `${f} Hz`), space: 4.5 * em }), axis({ size: 4 * em })],
    series: [{}, line(colour("blue"), 1.5)],
    hooks: { drawAxes: [markTargets] },
  });
  return (scope, frequencies) => {
    targets = frequencies;
    const levels = scope.spectrum_db.filter((level) => level !== null);
    const [low, high] = levels.length ? [Math.min(...levels), Math.max(...levels)] : [0, 0];
    // The axis moves only when it must, so that the picture stays still.
    if (low < range[0] || high >= range[1] || range[1] - range[0] > high - low + 35) {
      range = [10 * Math.floor(low / 10 - 0.3), 10 * Math.ceil(high / 10 + 0.3)];
    }
    plot.setData([scope.spectrum_hz, scope.spectrum_db]);
  };
}

export function searchChart(box) {
  let blocks = [];
  let budget = 1;
  const drawErrors = (plot) =>
    blocks.forEach(({ score, error }, index) => {
      if (error) segment(plot, colour("muted"), [index + 1, score - error], [index + 1, score + error]);
    });
  const heights = () => {
    const ends = blocks.flatMap(({ score, error, estimate }) => [score - error, score + error, ...(estimate ?? [])]);
    return [Math.min(0, ...ends), 1.05 * Math.max(0, ...ends) || 1];
  };
  const dots = { show: true, size: 0.5 * em, fill: colour("text") };
  const plot = chart(box, {
    scales: { x: { time: false, range: () => [0.5, budget + 0.5] }, y: { range: heights } },
    axes: [axis({ incrs: [1, 2, 5, 10, 20, 50], space: 2 * em, grid: { show: false } }), axis({ size: 2.6 * em })],
    series: [
      {},
      line("transparent", 1),
      line("transparent", 1),
      line(colour("blue"), 2),
      { stroke: colour("text"), paths: () => null, points: dots },
    ],
    bands: [{ series: [1, 2], fill: `${colour("blue")}2c` }],
    hooks: { drawAxes: [drawErrors] },
  });
  return (newBlocks, newBudget) => {
    [blocks, budget] = [newBlocks, newBudget];
    const numbers = Array.from({ length: budget }, (_, index) => index + 1);
    const column = (pick) => numbers.map((number) => pick(blocks[number - 1] ?? {}) ?? null);
    const estimates = [2, 1, 0].map((part) => column((block) => block.estimate?.[part]));
    plot.setData([numbers, ...estimates, column((block) => block.score)]);
  };
}
