// The conversation, and the answer in flight.

import { build, byId, diffView, element, strings } from "./dom.js";

/** @typedef {import("./dom.js").Tree} Tree */
/** @typedef {{call: string, verb: string, target: string}} Call */
/** @typedef {Call & {kind: "result", ok: boolean, is_child: boolean, summary: string, output: string, diffs: import("./dom.js").Diff[]}} Result */
/**
 * @typedef {Result
 *   | {kind: "user", text: string, attached: string[]}
 *   | {kind: "answer", blocks: Tree[], reasoning: string, calls: Call[]}
 *   | {kind: "notice" | "error" | "aside" | "plan", text: string}} Item
 */
/** @typedef {{items: Item[], first: number, more: boolean}} Page */

const [scroller, transcript, draft] = ["scroller", "transcript", "draft"].map(byId);
const [thinking, answer] = [element("div", ""), element("div", "answer")];
draft.append(thinking, answer);

/** The rows of calls that have no result yet. @type {Map<string, HTMLElement>} */
const pending = new Map();
/** The number of the oldest item here. */
export let first = 0;

/** @param {string} text */
const thought = (text) =>
  text.trim() ? [element("details", "thought", element("summary", "", strings.thought), element("p", "", text))] : [];

/** @param {Call} call @param {string} mark @param {string} summary */
const heading = (call, mark, summary) =>
  element("summary", "", element("span", "mark", mark), element("b", "", call.verb), element("code", "", call.target), element("small", "", summary));

/** @param {Result} result */
function resultRow(result) {
  const row = element("details", `tool ${result.ok ? "ok" : "failed"}`, heading(result, result.ok ? "✓" : "✗", result.summary));
  row.append(...result.diffs.map(diffView));
  if (!result.diffs.length || result.is_child) row.append(element("pre", "", result.output));
  row.open = result.diffs.length > 0 || !result.call;
  return row;
}

/** @param {Item} item @param {ParentNode} parent */
function place(item, parent) {
  if (item.kind === "result") {
    const waiting = pending.get(item.call);
    if (waiting) waiting.replaceWith(resultRow(item));
    else parent.append(resultRow(item));
    pending.delete(item.call);
  } else if (item.kind === "answer") {
    parent.append(...thought(item.reasoning));
    if (item.blocks.length) parent.append(element("div", "answer", ...item.blocks.map(build)));
    for (const call of item.calls) {
      const row = element("details", "tool", heading(call, "·", ""), element("pre", ""));
      pending.set(call.call, row);
      parent.append(row);
    }
  } else {
    const attached = item.kind === "user" ? item.attached.map((name) => element("small", "", name)) : [];
    parent.append(element("div", item.kind, item.text, ...attached));
  }
}

/** The view follows what is new, unless the user has scrolled up. @param {() => void} change */
export function following(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  change();
  byId("welcome").hidden = transcript.hasChildNodes();
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {Item} item */
export const add = (item) => place(item, transcript);

/** @param {Page} page */
export function prepend(page) {
  const [older, known] = [document.createDocumentFragment(), new Set(pending.keys())];
  for (const item of page.items) place(item, older);
  if (transcript.hasChildNodes()) {
    // Their results are on the page that follows.
    for (const [call, row] of pending) if (!known.has(call)) row.remove();
  }
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  transcript.prepend(older);
  first = page.first;
  byId("older").hidden = !page.more;
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

/** @param {Page} page */
export function reset(page) {
  transcript.replaceChildren();
  pending.clear();
  prepend(page);
  scroller.scrollTop = scroller.scrollHeight;
}

/** @param {{from: number, blocks: Tree[], reasoning: string}} change */
export function showDraft({ from, blocks, reasoning }) {
  const text = thinking.querySelector("p");
  if (text && reasoning) text.textContent = reasoning;
  else thinking.replaceChildren(...thought(reasoning));
  while (answer.childNodes.length > from) answer.lastChild?.remove();
  answer.append(...blocks.map(build));
}

/** @param {{call: string, tail: string, summary: string | null}} progress */
export function showProgress({ call, tail, summary }) {
  if (summary) pending.get(call)?.querySelector("small")?.replaceChildren(summary);
  else pending.get(call)?.setAttribute("open", "");
  pending.get(call)?.lastElementChild?.replaceChildren(tail);
}
