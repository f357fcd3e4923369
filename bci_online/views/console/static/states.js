// The console's panels for a state session, and for live state decoding.

import { classColour, probabilityChart } from "./charts.js";
import { $, fill, ifChanged, make, percent, setText } from "./dom.js";

let showProbabilities;

function swatch(index) {
  const node = make("i");
  node.style.background = classColour(index);
  return node;
}

function showPlan([plan, present]) {
  const rows = plan.map(({ name, label, colour, length, state, remarks }, index) => {
    const title = name === label ? name : `${name} (${label})`;
    const outcome = remarks || (state === "waiting" ? "" : state);
    const row = make("li", make("span", index + 1), swatch(colour), make("b", title), make("span", length), make("span", outcome));
    row.className = state;
    if (index + 1 === present) row.setAttribute("aria-current", "step");
    return row;
  });
  const list = $("plan");
  list.replaceChildren(...rows);
  if (rows[present - 1]) list.scrollTop = rows[present - 1].offsetTop - list.clientHeight / 2;
}

export function showTrials(state) {
  const { plan, trial, question } = state;
  setText("done", `${state.done} of ${plan.length}`);
  ifChanged("plan", [plan, trial], showPlan);
  setText("trial-title", plan[trial - 1] ? `Trial ${trial}: ${plan[trial - 1].name}` : "No trial just now");
  setText("question", question?.text ?? "No question is on the screen.");
  for (const button of $("answers").children) {
    button.hidden = !question?.keys.includes(button.value);
  }
}

export function showTrace(state) {
  const { classes, probabilities, label, held } = state;
  showProbabilities ??= probabilityChart($("trace"), classes.length, state.span_s);
  showProbabilities(state.times_s, state.trace);
  setText("state", label ?? "No estimate yet", held);
  const facts = [label && `${percent(probabilities[classes.indexOf(label)])} sure`];
  facts.push(state.rating !== null && `rating ${state.rating.toFixed(1)}`);
  facts.push(held && `this second was rejected (${held})`);
  setText("confidence", facts.filter(Boolean).join(" · "), held);
  setText("rejected", `${state.rejected} of ${state.seconds}`, state.rejected > state.seconds / 2);
  const keys = fill($("classes"), classes.length, (_, index) => make("li", swatch(index), make("span")));
  keys.forEach((key, index) => {
    key.lastChild.textContent = `${classes[index]} ${probabilities[index] === null ? "" : percent(probabilities[index])}`;
  });
}
