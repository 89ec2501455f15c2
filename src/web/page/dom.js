// Building the page. Text only ever becomes text nodes.

/** @typedef {string | [string, Record<string, string>, ...any[]]} Tree */

/** A table cell with at most this many characters, such as a number or a date, stays on one line. */
const SHORT_CELL = 24;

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

/**
 * The second click of a double click does nothing: another button may have come under the pointer.
 * @param {HTMLElement} target
 * @param {() => unknown} action
 */
export function onSingleClick(target, action) {
  target.onclick = (event) => void (event.detail <= 1 && action());
}

/** @param {string} label @param {string} className @param {() => unknown} action */
export function button(label, className, action) {
  const made = element("button", className, label);
  made.type = "button";
  onSingleClick(made, action);
  return made;
}

/** The text, with a place to break the line after each slash. @param {string} text */
export function breakable(text) {
  const made = document.createDocumentFragment();
  for (const piece of text.split(/(?<=\/)/)) made.append(piece, element("wbr", ""));
  return made;
}

/** @param {Tree} tree @returns {Node} */
export function build(tree) {
  if (typeof tree === "string") return document.createTextNode(tree);
  const [tag, attributes, ...children] = tree;
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) made.append(build(child));
  if (tag === "td" && (made.textContent ?? "").length <= SHORT_CELL) made.className = "short";
  return made;
}

/** @param {number} number */
export const count = (number) => new Intl.NumberFormat("en", { notation: "compact" }).format(number).replace("K", "k");
