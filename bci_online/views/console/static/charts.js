// The console's uPlot charts. Each maker returns a function that shows new values.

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
  let last = 1;
  const drawErrors = (plot) =>
    blocks.forEach(({ number, score, error, discarded }) => {
      if (error && !discarded) segment(plot, colour("muted"), [number, score - error], [number, score + error]);
    });
  // The first intervals are wide, and would squeeze the scores if they set the scale.
  const heights = () => {
    const ends = blocks.flatMap(({ score, error, estimate }) => [score - error, score + error, estimate?.[0] ?? 0]);
    ends.push(...(blocks.findLast(({ estimate }) => estimate)?.estimate ?? []));
    const [low, high] = [Math.min(0, ...ends), Math.max(0, ...ends)];
    return [low - 0.04 * (high - low), high + 0.06 * (high - low) || 1];
  };
  const joined = (stroke, width) => ({ ...line(stroke, width), spanGaps: true });
  const dots = (stroke, fill) => ({ stroke, paths: () => null, points: { show: true, size: 0.42 * em, width: 1, fill } });
  const plot = chart(box, {
    scales: { x: { time: false, range: () => [0.5, last + 0.5] }, y: { range: heights } },
    axes: [axis({ incrs: [1, 2, 5, 10, 20, 50, 100], space: 2 * em, grid: { show: false } }), axis({ size: 2.6 * em })],
    series: [
      {},
      joined("transparent", 1),
      joined("transparent", 1),
      joined(colour("blue"), 2),
      dots(colour("text"), colour("text")),
      dots(colour("amber"), colour("card")),
    ],
    bands: [{ series: [1, 2], fill: `${colour("blue")}2c` }],
    hooks: { drawAxes: [drawErrors] },
  });
  return (newBlocks, lastNumber) => {
    [blocks, last] = [newBlocks, lastNumber];
    const column = (pick) => blocks.map((block) => pick(block) ?? null);
    const estimates = [2, 1, 0].map((part) => column((block) => block.estimate?.[part]));
    const scores = [false, true].map((dropped) => column((block) => (block.discarded === dropped ? block.score : null)));
    plot.setData([column((block) => block.number), ...estimates, ...scores]);
  };
}

const CLASS_COLOURS = ["#62b0ee", "#f0b451", "#55c59a", "#d98cc0", "#e8e06a", "#f2837a", "#a99bf5", "#b8c2cf"];
export const classColour = (index) => CLASS_COLOURS[index % CLASS_COLOURS.length];

export function probabilityChart(box, count, span) {
  let end = span;
  const markChance = (plot) => segment(plot, colour("muted"), [end - span, 1 / count], [end, 1 / count]);
  const plot = chart(box, {
    scales: { x: { time: false, range: () => [end - span, end] }, y: { range: () => [-0.02, 1.02] } },
    axes: [
      axis({ values: (_, seconds) => seconds.map((s) => `${s} s`), space: 5 * em }),
      axis({ size: 3.2 * em, values: (_, shares) => shares.map((share) => `${Math.round(100 * share)}%`) }),
    ],
    series: [{}, ...Array.from({ length: count }, (_, index) => ({ stroke: classColour(index), width: 2, points: { show: true, size: 3, width: 0, fill: classColour(index) } }))],
    hooks: { drawAxes: [markChance] },
  });
  return (times, rows) => {
    end = Math.max(span, times.at(-1) ?? 0);
    plot.setData([times, ...rows]);
  };
}
