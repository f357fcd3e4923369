// Asks for the session's state and shows it. All text is set as text, never as markup.

import { searchChart, spectrumChart, tracesChart } from "./charts.js";
import { $, fill, ifChanged, make, percent, setText } from "./dom.js";
import { showTrace, showTrials } from "./states.js";

const POLL_MS = 500; // two pictures a second at most, below the 3 Hz at which flashes are a hazard
const PATIENCE_MS = 5000;
const DOUBLE_CLICK_MS = 1000;
const IN_TURN_MS = 300; // the longest that a control waits for the one before it

const showSpectrum = spectrumChart($("spectrum"));
const showSearch = searchChart($("search"));
let showTraces;
let page = null;
let refusalTimer;
let refused = null; // the action whose refusal is shown
let about = null; // tells the session which block and interface this page shows
let lastSent = Promise.resolve();
let lastClick = {};
let addingNote = false;

const round = (value) => String(Number(value.toPrecision(2)));

function showTiles(state) {
  setText("left", state.ended ? "–" : (state.left ?? "–"));
  setText("flagged", `${state.flagged} of ${state.trials}`, state.flagged);
  setText("dropped", state.dropped_frames, state.dropped_frames);
  setText("gaps", state.gaps, state.gaps);
}

function showFlickerTiles(state) {
  const used = state.exposure_share;
  setText("exposure", state.exposure, used > 0.9);
  $("exposure-bar").value = used;
  $("exposure-bar").classList.toggle("warn", used > 0.9);
  setText("accuracy", state.cued ? `${percent(state.right / state.cued)} of ${state.cued}` : "–");
  setText("rest", [state.rest_index?.toFixed(1) ?? "–", state.rest_state].filter(Boolean).join(", "));
}

function showScope(scope, frequencies, unusable) {
  showTraces ??= tracesChart($("traces"), scope.per_page);
  showTraces(scope);
  showSpectrum(scope, frequencies);
  page ??= scope.page;
  $("pager").hidden = scope.pages < 2;
  setText("page", `${scope.page + 1} of ${scope.pages}`);
  setText("scale", `${scope.spacing} ${scope.unit} between lines, 1–45 Hz`);
  setText("spectrum-note", `scored channels, dB re 1 ${scope.unit}²${document.body.dataset.mode === "ssvep" ? ", targets in amber" : ""}`);
  const faulty = scope.electrodes.filter(({ fault }) => fault);
  setText("faults", faulty.map(({ label, fault }) => `${label} ${fault}`).join(", "));
  const tiles = fill($("electrodes"), scope.electrodes.length, (_, index) => {
    const tile = make("button", make("b"), make("span"));
    tile.onclick = () => (page = Math.floor(index / scope.per_page));
    return tile;
  });
  scope.electrodes.forEach(({ label, spread, fault, doubtful, scored }, index) => {
    const [tile, quality] = [tiles[index], fault ?? `${round(spread)} ${scope.unit}`];
    tile.firstChild.textContent = label;
    tile.lastChild.textContent = quality;
    tile.title = `${label}: ${quality}`;
    tile.classList.toggle("fault", Boolean(fault));
    tile.classList.toggle("doubtful", !fault && (doubtful || (scored && unusable)));
    tile.classList.toggle("scored", scored);
  });
}

function showEvidence({ frequencies_hz, probabilities, current, text }) {
  const name = (target) => current?.labels[target] ?? `${frequencies_hz[target].toFixed(1)} Hz`;
  const bars = fill($("evidence"), frequencies_hz.length, () => {
    const well = make("div", make("i"));
    well.className = "well";
    return make("div", make("b"), well, make("span"));
  });
  bars.forEach((bar, target) => {
    const [value, well, label] = bar.children;
    const belief = probabilities[target];
    value.textContent = belief === undefined ? "" : percent(belief);
    well.firstChild.style.height = percent(belief ?? 0);
    const crowded = bars.length > 6 && !current?.labels.length && target % Math.ceil(bars.length / 6);
    label.textContent = crowded ? "" : name(target);
    label.classList.toggle("long", bars.length > 12 && (current?.labels[target]?.length ?? 0) > 1);
  });
  const best = probabilities.indexOf(Math.max(...probabilities));
  const verdict = best < 0 ? "waiting for flicker" : `most for ${name(best)}`;
  setText("verdict", text ? `selected: ${text.slice(-40)}` : verdict);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function showPicture(id, picture, otherwise) {
  setText(`${id}-text`, picture?.text ?? otherwise);
  $(id).replaceChildren();
  if (!picture) return;
  const screen = { x: -picture.width_cm / 2, y: -picture.height_cm / 2, width: picture.width_cm, height: picture.height_cm };
  $(id).setAttribute("viewBox", Object.values(screen).join(" "));
  $(id).append(svg("rect", { ...screen, fill: picture.background }));
  picture.boxes.forEach(([left, right, bottom, top], target) => {
    const [width, height, label] = [right - left, top - bottom, picture.labels[target] ?? ""];
    const corners = picture.round ? { rx: width / 2, ry: height / 2 } : {};
    const lettering = { "font-size": width / Math.max(1.5, 0.7 * label.length), "text-anchor": "middle", "dominant-baseline": "central" };
    $(id).append(
      svg("rect", { x: left, y: -top, width, height, ...corners, fill: picture.colour }),
      svg("text", { x: left + width / 2, y: height / 2 - top, ...lettering, fill: picture.ink }, label),
    );
  });
}

function showLog(log) {
  const lines = log.map(({ at, kind, text, warn }) => {
    const time = make("time", new Date(at).toLocaleTimeString("en-GB"));
    const line = make("li", time, make("b", kind), make("span", text));
    line.classList.toggle("warn", warn);
    return line;
  });
  $("log").replaceChildren(...lines.reverse());
}

function enable(offered) {
  for (const button of document.querySelectorAll("[data-action]")) {
    button.disabled = !offered.includes(button.dataset.action);
  }
  $("add-note").disabled = !offered.includes("note");
}

function showVerdict(lines) {
  const paragraphs = lines.map(({ kind, text, warn }) => {
    const paragraph = make("p", make("b", `${kind}:`), ` ${text}`);
    paragraph.classList.toggle("warn", warn);
    return paragraph;
  });
  $("best").replaceChildren(...paragraphs);
}

function showControls(state) {
  const rated = state.offered.includes("comfort") && !state.ended;
  setText("repeat", rated ? `Repeat block ${state.block}` : "Repeat block");
  setText("veto", state.veto === "current" && rated ? `Veto block ${state.block}` : "Veto next");
  setText("comfort-title", rated ? `Comfort, block ${state.block}` : "Comfort");
  for (const button of $("comfort").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", rated && Number(button.value) === state.rating);
  }
}

/** The headline, a longer warning if there is one, and whether the rest of the page is old. */
function showStatus(state) {
  const old = "What is shown is no longer live.";
  let [status, alarm] = [state?.status, ""];
  if (!state || (state.stale && !state.ended)) {
    [status, alarm] = ["No answer from the session", `It has ended or is stuck: see the terminal. ${old}`];
  } else if (state.ended) {
    const reason = state.reason ?? "The program ended without giving a reason: see the terminal";
    const draft = $("note").value.trim() && !addingNote ? " The note that you were typing is not logged." : "";
    [status, alarm] = ["The session has ended", `${reason.replace(/\.$/, "")}. ${old}${draft}`];
  } else if (state.paused || state.fault) {
    [status, alarm] = [state.paused ? "Paused" : "Waiting for the signal", state.fault ?? ""];
  } else if (state.rest_s) {
    status += ` · ${state.rest_s} s`;
  }
  setText("status", status, !state?.ended && (alarm || state.paused));
  setText("alarm", alarm);
  document.body.classList.toggle("offline", !state || state.stale || state.ended);
  document.body.classList.toggle("no-eeg", Boolean(state?.stale_eeg));
}

function show(state) {
  enable(state.ended ? [] : state.offered.filter((action) => action !== (state.paused ? "pause" : "resume")));
  document.body.dataset.mode = state.mode;
  if (!state.ready) return;
  document.title = `${state.participant} · operator console`;
  setText("participant", state.participant);
  setText("virtual", state.virtual ?? "");
  showTiles(state);
  if (state.scope) showScope(state.scope, state.frequencies_hz ?? [], Boolean(state.fault));
  about = state.about;
  ifChanged("log", state.log, showLog);
  ({ ssvep: showSearchPanels, trials: showTrials, trace: showTrace })[state.mode](state);
}

function showSearchPanels(state) {
  showFlickerTiles(state);
  showEvidence(state);
  showControls(state);
  ifChanged("search", [state.blocks, state.last_block], (values) => showSearch(...values));
  setText("progress", `${state.progress} · ${state.objective}`);
  ifChanged("verdict", state.verdict, showVerdict);
  setText("current-title", state.current_title ?? "Current");
  setText("next-title", state.next_title);
  ifChanged("current", state.current, (picture) => showPicture("current", picture, "None yet"));
  ifChanged("next", [state.next, state.pending], (values) => showPicture("next", ...values));
}

async function poll() {
  let state;
  try {
    const response = await fetch(`state?page=${page ?? ""}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    state = await response.json();
  } catch {
    enable(["pause", "stop"]); // they may still get through
  }
  if (!state?.ended) setTimeout(poll, POLL_MS);
  showStatus(state);
  if (state) show(state);
}

/** Sends a control after those before it, and says whether the session took it. */
function send(request) {
  const turn = Promise.race([lastSent, new Promise((done) => setTimeout(done, IN_TURN_MS))]);
  lastSent = turn.then(() => post(request));
  return lastSent;
}

async function post(request) {
  let refusal = "The session did not answer, so this may not be logged. Use the terminal, or Escape in the stimulus window.";
  try {
    const body = JSON.stringify(request);
    const response = await fetch("control", { method: "POST", body, signal: AbortSignal.timeout(PATIENCE_MS) });
    refusal = response.ok ? "" : await response.text();
  } catch {
    // The refusal above stands.
  }
  if (refusal || refused === request.action) {
    refused = request.action;
    setText("refusal", refusal);
    clearTimeout(refusalTimer);
    refusalTimer = setTimeout(() => setText("refusal", ""), 8000);
  }
  return !refusal;
}

for (const button of document.querySelectorAll("[data-action]")) {
  button.onclick = ({ timeStamp, detail }) => {
    // After a click the participant's keys come here, and their space bar must not click again.
    if (detail) button.blur();
    const { action } = button.dataset;
    if (!["veto", "repeat", "comfort", "skip", "rate"].includes(action)) return send({ action });
    // A double click would veto a second interface that the operator has not seen.
    if (lastClick.button === button && timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS) return;
    lastClick = { button, timeStamp };
    send({ action, text: button.value, about });
  };
}
$("note-form").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("note").value;
  if (addingNote || !text) return;
  addingNote = true;
  const added = await send({ action: "note", text });
  addingNote = false;
  if (added && $("note").value.startsWith(text)) $("note").value = $("note").value.slice(text.length);
};
$("earlier").onclick = () => page--;
$("later").onclick = () => page++;
document.onkeydown = (event) => {
  if (event.key === "Escape" && !event.repeat && !event.isComposing) send({ action: "stop" });
  const answer = [...$("answers").children].find((button) => button.value === event.key && !button.hidden);
  if (!event.repeat && event.target !== $("note")) answer?.click();
};
poll();
