// How a call looks: while it runs, once it has ended, and in a run of reads.

import { diffView } from "./diff.js";
import { breakable, element } from "./dom.js";

/** @typedef {{call: string, verb: string, target: string}} Call */
/** @typedef {{continues: boolean, groups: {verb: string, targets: string[]}[]}} ReadRun */
/**
 * @typedef {Call & {kind: "result", ok: boolean, is_child: boolean, summary: string, output: string,
 *   diffs: import("./diff.js").Diff[], last_lines: string[], changes: string | null, run: ReadRun | null}} Result
 */

/** @param {string} mark @param {string} verb @param {...(Node | string)} rest */
const heading = (mark, verb, ...rest) => element("summary", "", element("span", "mark", mark), element("b", "", verb), element("span", "subject", ...rest));

/** @param {Call} call @param {string} mark @param {string} summary */
const callHeading = (call, mark, summary) => heading(mark, call.verb, element("code", "", breakable(call.target)), " ", element("small", "", summary));

/** @param {Call} call */
export const pendingRow = (call) => element("details", "step tool pending", callHeading(call, "·", ""), element("pre", ""));

/** @param {Result} result */
export function resultRow(result) {
  const folding = element("details", "tool", callHeading(result, result.ok ? "✓" : "✗", result.summary));
  folding.append(...result.diffs.map(diffView));
  // The heading has said the same.
  if (result.diffs.length === 1 && result.diffs[0].path === result.target) folding.querySelector(".path")?.remove();
  if (result.output && (!result.diffs.length || result.is_child)) folding.append(element("pre", "", result.output));
  const isUsersCommand = !result.call;
  folding.open = result.diffs.length > 0 || isUsersCommand;

  const row = element("div", `step ${result.ok ? "ok" : "failed"}`, folding);
  if (result.last_lines.length) row.append(element("pre", "last-lines", result.last_lines.join("\n")));
  if (result.changes) row.append(element("div", "changes", element("span", "mark", "±"), element("span", "", breakable(result.changes))));
  return row;
}

/**
 * Adds a read to the row of those before it, and returns the row that they now share.
 * @param {HTMLElement} earlier A run's row, or that of its first read.
 * @param {HTMLElement} read
 * @param {ReadRun} run
 */
export function joinRun(earlier, read, run) {
  let shared = earlier;
  if (!earlier.classList.contains("reads")) {
    const folding = element("details", "step reads ok", element("summary", ""));
    folding.open = earlier.querySelector("details")?.open ?? false;
    earlier.replaceWith(folding);
    folding.append(earlier);
    shared = folding;
  }
  const parts = [];
  for (const group of run.groups) {
    if (parts.length) parts.push(element("small", "", ` · ${group.verb} `));
    parts.push(element("code", "", breakable(group.targets.join(", "))));
  }
  shared.firstElementChild?.replaceChildren(...heading("✓", run.groups[0].verb, ...parts).childNodes);
  shared.append(read);
  return shared;
}
