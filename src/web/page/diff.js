// The changes to one file.

import { breakable, element } from "./dom.js";

/** @typedef {{path: string, added: number, removed: number, hunks: string}} Diff */

/** @param {{added: number, removed: number}} change */
export const counts = ({ added, removed }) => element("span", "counts", element("ins", "", `+${added}`), " ", element("del", "", `−${removed}`));

/** The line after its sign, with what lies between the words that it shares with its partner marked. @param {string} line @param {string | undefined} partner */
function marked(line, partner) {
  const [own, other] = [line, partner ?? ""].map((text) => text.slice(1).match(/\w+|\W/gu) ?? []);
  const most = Math.min(own.length, other.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === other[start]) start++;
  while (start + end < most && own.at(-1 - end) === other.at(-1 - end)) end++;
  const [before, changed, after] = [own.slice(0, start), own.slice(start, own.length - end), own.slice(own.length - end)].map((words) => words.join(""));
  return (before + after).trim() ? [before, element("mark", "", changed), after] : [line.slice(1)];
}

/** For each line that replaces another or is replaced, the one as far into the other run. @param {string[]} lines */
function partners(lines) {
  /** @type {string[]} */
  const found = [];
  let [removed, end] = [0, 0];
  lines.forEach((line, at) => {
    if (line[0] === "-") [removed, end] = [lines[at - 1]?.[0] === "-" ? removed : at, at + 1];
    else if (line[0] !== "+") removed = end = at + 1;
    else if (removed < end) [found[at], found[removed], removed] = [lines[removed], line, removed + 1];
  });
  return found;
}

/** @param {Diff} diff */
export function diffView(diff) {
  let hunk = element("div", "hunk");
  const lines = element("div", "lines", hunk);
  let [before, after] = [0, 0];
  const all = diff.hunks.replace(/\n$/, "").split("\n");
  const others = partners(all);
  for (const [at, line] of all.entries()) {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
      if (hunk.querySelector(".number:not(:empty)")) {
        hunk = element("div", "hunk");
        lines.append(element("div", "gap", "⋯"), hunk);
      }
      continue;
    }
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
    const number = line[0] === "\\" ? "" : String(kind === "removed" ? before : after);
    if (number && kind !== "added") before++;
    if (number && kind !== "removed") after++;
    const sign = kind ? line[0].replace("-", "−") : "";
    const text = element("span", "", ...marked(line, others[at]));
    hunk.append(element("div", kind, element("span", "number", number), element("span", "sign", sign), text));
  }
  return element("div", "diff", element("div", "path", element("span", "", breakable(diff.path)), counts(diff)), lines);
}
