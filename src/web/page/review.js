// The body of the review: a list of changed files, and the diff of one of them.

import { counts, diffView } from "./diff.js";
import { breakable, element, strings } from "./dom.js";

/** @typedef {import("./diff.js").Diff} Diff */

export class Review {
  pane = Object.assign(element("div", "pane"), { tabIndex: 0 });
  file = 0;
  hunk = 0;

  /** @param {Diff[]} diffs @param {number} current */
  constructor(diffs, current) {
    this.diffs = diffs;
    this.inputs = diffs.map((_, at) => Object.assign(element("input", ""), { type: "radio", name: "row", onchange: () => this.showFile(at) }));
    this.rows = diffs.map((diff, at) => element("label", "", this.inputs[at], element("span", "", breakable(diff.path)), counts(diff)));
    this.file = current;
  }

  body() {
    const list = Object.assign(element("div", "files", ...this.rows), { role: "radiogroup", ariaLabel: strings.files });
    return element("div", "review", list, this.pane);
  }

  /** These take every click, since a jump does no harm and is often repeated. */
  jumpButtons() {
    const jump = (/** @type {string} */ sign, /** @type {string} */ label, /** @type {number} */ step) =>
      Object.assign(element("button", "", sign), { title: label, ariaLabel: label, onclick: () => this.jump(step) });
    return [jump("↑", strings.previous_hunk, -1), jump("↓", strings.next_hunk, 1)];
  }

  /** Does nothing beyond the ends of the list. Returns whether there is such a file. @param {number} file */
  showFile(file) {
    if (!this.diffs[file]) return false;
    this.file = file;
    this.inputs[file].checked = true;
    if (this.inputs.some((input) => input === document.activeElement)) this.inputs[file].focus();
    this.rows[file].scrollIntoView({ block: "nearest" });
    this.pane.replaceChildren(diffView(this.diffs[file]));
    this.showHunk(0);
    return true;
  }

  hunks() {
    return [...this.pane.querySelectorAll(".hunk")];
  }

  /** @param {number} wanted */
  showHunk(wanted) {
    this.hunk = wanted;
    const hunks = this.hunks();
    hunks.forEach((hunk, at) => (hunk.ariaCurrent = String(at === wanted)));
    if (wanted === 0) this.pane.scrollTop = 0;
    else hunks[wanted].scrollIntoView({ block: "start" });
  }

  /** To the previous or the next hunk, in whichever file. @param {number} step */
  jump(step) {
    if (this.hunks()[this.hunk + step]) return this.showHunk(this.hunk + step);
    if (this.showFile(this.file + step) && step < 0) this.showHunk(this.hunks().length - 1);
  }

  /** Returns whether the key is one of those that move. @param {string} key */
  takeKey(key) {
    if (key === "ArrowLeft") this.showFile(this.file - 1);
    else if (key === "ArrowRight") this.showFile(this.file + 1);
    else if (key === "p") this.jump(-1);
    else if (key === "n") this.jump(1);
    else return false;
    return true;
  }
}
