// The conversation, and the answer in flight.

import { build, byId, element, strings } from "./dom.js";
import { joinRun, pendingRow, resultRow } from "./steps.js";

/** @typedef {import("./dom.js").Tree} Tree */
/** @typedef {import("./steps.js").Call} Call */
/** @typedef {import("./steps.js").Result} Result */
/** @typedef {{kind: "verdict", checked: string, text: string, spent: string}} Verdict */
/**
 * @typedef {Result
 *   | Verdict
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
/** The row of the latest run of reads, in the transcript and in an older page that is being built. @type {WeakMap<ParentNode, HTMLElement>} */
const latestRun = new WeakMap();

/** @param {string} text */
const thought = (text) =>
  text.trim() ? [element("details", "thought", element("summary", "", strings.thought), element("p", "", text))] : [];

/** @param {Call} call @param {ParentNode} parent */
function placeCall(call, parent) {
  const row = pendingRow(call);
  pending.set(call.call, row);
  parent.append(row);
}

/** @param {Result} result @param {ParentNode} parent */
function placeResult(result, parent) {
  const row = resultRow(result);
  const waiting = pending.get(result.call);
  pending.delete(result.call);
  if (waiting) waiting.replaceWith(row);
  else parent.append(row);
  if (!result.run) return;
  const earlier = latestRun.get(parent);
  latestRun.set(parent, earlier && result.run.continues ? joinRun(earlier, row, result.run) : row);
}

/** @param {Verdict} verdict */
function verdictRow({ checked, text, spent }) {
  const mark = { passed: "✓", failed: "✗" }[checked] ?? "?";
  return element("div", `verdict ${checked}`, element("span", "mark", mark), element("span", "", text), element("small", "", spent));
}

/** A line of the model's checklist, as in `[x] Write the test`. @param {string} line */
function planStep(line) {
  const known = { "[x] ": ["done", "✓"], "[>] ": ["present", "▸"], "[!] ": ["blocked", "!"], "[ ] ": ["", "○"] }[line.slice(0, 4)];
  const [state, mark] = known ?? ["", ""];
  return element("div", state, element("span", "mark", mark), element("span", "", known ? line.slice(4) : line));
}

/** @param {Item} item @param {ParentNode} parent */
function place(item, parent) {
  if (item.kind === "result") {
    placeResult(item, parent);
  } else if (item.kind === "verdict") {
    parent.append(verdictRow(item));
  } else if (item.kind === "plan") {
    parent.append(element("div", "plan", ...item.text.split("\n").map(planStep)));
  } else if (item.kind === "answer") {
    parent.append(...thought(item.reasoning));
    if (item.blocks.length) parent.append(element("div", "answer", ...item.blocks.map(build)));
    for (const call of item.calls) placeCall(call, parent);
  } else {
    const attached = item.kind === "user" ? item.attached.map((name) => element("small", "", name)) : [];
    parent.append(element("div", item.kind, item.text, ...attached));
  }
}

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;

/** A view that was at the end stays there when the window or the composer changes its size. */
function keepEndInView() {
  let wasAtEnd = true;
  let lastTop = 0;
  scroller.onscroll = () => {
    wasAtEnd = isAtEnd() || (wasAtEnd && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  };
  new ResizeObserver(() => wasAtEnd && scroller.scrollTo(0, scroller.scrollHeight)).observe(scroller);
}
keepEndInView();

/** The view follows what is new, unless the user has scrolled up. @param {() => void} change */
export function following(change) {
  const atEnd = isAtEnd();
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
  const run = latestRun.get(older);
  if (run && !transcript.hasChildNodes()) latestRun.set(transcript, run);
  transcript.prepend(older);
  oldest = page;
  byId("older").hidden = !page.more;
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

/** @param {Page} page */
export function reset(page) {
  transcript.replaceChildren();
  pending.clear();
  latestRun.delete(transcript);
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
