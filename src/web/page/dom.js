// Building the page. Text only ever becomes text nodes.

/** @typedef {string | [string, Record<string, string>, ...any[]]} Tree */
/** @typedef {{path: string, added: number, removed: number, hunks: string}} Diff */

/** The page's own words, in the user's language. @type {Record<string, string>} */
export const strings = {};

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {Tree} tree @returns {Node} */
export function build(tree) {
  if (typeof tree === "string") return document.createTextNode(tree);
  const [tag, attributes, ...children] = tree;
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) made.append(build(child));
  return made;
}

/** @param {Diff} diff */
export function diffView(diff) {
  const lines = element("div", "lines");
  let [before, after] = [0, 0];
  for (const line of diff.hunks.replace(/\n$/, "").split("\n")) {
    const start = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
      if (lines.firstChild) lines.append(element("div", "gap", "⋯"));
      continue;
    }
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "";
    const number = line[0] === "\\" ? "" : String(kind === "removed" ? before : after);
    if (number && kind !== "added") before++;
    if (number && kind !== "removed") after++;
    lines.append(element("div", kind, element("span", "number", number), line));
  }
  return element("div", "diff", element("div", "path", `${diff.path}  +${diff.added} −${diff.removed}`), lines);
}

/** @param {number} number */
export const count = (number) => new Intl.NumberFormat("en", { notation: "compact" }).format(number).replace("K", "k");
