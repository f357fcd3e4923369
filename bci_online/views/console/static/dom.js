// Small changes to the page. All text is set as text, never as markup.

const shown = new Map();

export const $ = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;

export function make(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

export function setText(id, text, warn = false) {
  if ($(id).textContent !== String(text)) $(id).textContent = text;
  $(id).classList.toggle("warn", Boolean(warn));
}

export function ifChanged(key, value, show) {
  const text = JSON.stringify(value ?? null);
  if (shown.get(key) !== text) show(value);
  shown.set(key, text);
}

/** Keeps a container's children, so that focus and clicks survive an update. */
export function fill(box, count, create) {
  if (box.children.length !== count) box.replaceChildren(...Array.from({ length: count }, create));
  box.classList.toggle("many", count > 16);
  return [...box.children];
}
