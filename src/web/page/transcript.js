// The conversation, and the answer in flight.

import { diffView } from "./diff.js";
import { build, byId, element, strings } from "./dom.js";

/** @typedef {import("./dom.js").Tree} Tree */
/** @typedef {{call: string, verb: string, target: string}} Call */
/** @typedef {Call & {kind: "result", ok: boolean, is_child: boolean, summary: string, output: string, diffs: import("./diff.js").Diff[]}} Result */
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
/** The oldest stretch that is here. @type {Page | undefined} */
let oldest;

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

/** @param {Call} call @param {ParentNode} parent */
function placeCall(call, parent) {
  const row = element("details", "tool", heading(call, "·", ""), element("pre", ""));
  pending.set(call.call, row);
  parent.append(row);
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
    for (const call of item.calls) placeCall(call, parent);
  } else {
    const attached = item.kind === "user" ? item.attached.map((name) => element("small", "", name)) : [];
    parent.append(element("div", item.kind, item.text, ...attached));
  }
}

/** The view follows what is new, unless the user has scrolled up. @param {() => void} change */
export function following(change) {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;
  change();
  byId("welcome").hidden = transcript.hasChildNodes() || !byId("trouble").hidden;
  if (atEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {Item} item */
export const add = (item) => place(item, transcript);

/** @param {(first: number) => Promise<Page | undefined>} fetchBefore */
export async function showOlder(fetchBefore) {
  const next = oldest;
  const page = next && (await fetchBefore(next.first));
  // Another click may have brought the same page meanwhile, or the transcript may have started over.
  if (page && oldest === next) prepend(page);
}

/** @param {Page} page */
function prepend(page) {
  const [older, known] = [document.createDocumentFragment(), new Set(pending.keys())];
  for (const item of page.items) place(item, older);
  if (transcript.hasChildNodes()) {
    // Their results are on the page that follows.
    for (const [call, row] of pending) if (!known.has(call)) row.remove();
  }
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  transcript.prepend(older);
  oldest = page;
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
  // A command that the user ran has no call to announce it.
  if (!call && !pending.has(call)) placeCall({ call, verb: strings.running_command, target: "" }, transcript);
  if (summary) pending.get(call)?.querySelector("small")?.replaceChildren(summary);
  else pending.get(call)?.setAttribute("open", "");
  pending.get(call)?.lastElementChild?.replaceChildren(tail);
}
