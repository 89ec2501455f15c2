// The pictures of the context panel: tokens by step, and the share of each part.

import { count, element, strings } from "./dom.js";

/** @typedef {{id: number, tokens: number, cached: number, miss: string | null}} Step */

const [WIDTH, HEIGHT, TOP] = [700, 90, 18];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** @param {Step[]} steps */
export function chart(steps) {
  const most = steps.reduce((most, step) => Math.max(most, step.tokens), 1);
  const width = WIDTH / Math.max(steps.length, 12);
  const y = (/** @type {number} */ tokens) => HEIGHT - (Math.min(tokens, most) / most) * (HEIGHT - TOP);
  const area = (/** @type {"tokens" | "cached"} */ field) =>
    shape("path", { class: field, d: `M0 ${HEIGHT}${steps.map((step) => `V${y(step[field])}h${width}`).join("")}V${HEIGHT}Z` });
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": strings.chart }, area("tokens"), area("cached"));
  steps.forEach((step, at) => {
    const mark = { prune: "▼", checkpoint: "◆" }[step.miss ?? ""];
    const place = { x: (at + 0.5) * width, y: y(step.tokens) - 4, "text-anchor": "middle" };
    if (mark) svg.append(shape("text", place, mark, shape("title", {}, `#${step.id}: ${count(step.tokens)}`)));
  });
  return element("figure", "", svg, element("figcaption", "", `${strings.chart} (≤ ${count(most)}) · ${strings.legend}`));
}

/** The text, with each bar of block characters drawn as a narrower one. @param {string} text */
export function withBars(text) {
  return text.split(/^([█░]+)/m).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const filled = element("span", "");
    filled.style.width = `${(piece.replaceAll("░", "").length / piece.length) * 100}%`;
    return element("span", "bar", filled);
  });
}
