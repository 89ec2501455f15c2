// A question of the session's, above the composer.

import { chart } from "./chart.js";
import { byId, diffView, element, strings } from "./dom.js";

/** @typedef {{type: "nothing"} | {type: "line", prompt: string, masked: boolean} | {type: "editor", text: string}} Needs */
/** @typedef {{key: string, role: string, is_extra: boolean, label: string, needs: Needs}} Choice */
/** @typedef {{label: string, hint: string, preview: string, ticked: boolean | null}} Row */
/** @typedef {{id: number, title: string, details: {type: string, value: any}[], rows: Row[], current: number, choices: Choice[], expected: boolean}} Question */
/** @typedef {{key: string | null, rows?: number[], text?: string}} Answer */

const dialog = byId("dialog");
/** How long a dialog that comes unasked takes no click, in milliseconds. A double click is over by then. */
const REACTION_TIME = 600;

/** @param {Question["details"][0]} detail */
function detailView({ type, value }) {
  if (type === "diff") return diffView(value);
  return type === "chart" ? chart(value) : element(type === "command" ? "pre" : "p", type, value);
}

/** @param {Row} row @param {boolean} isCurrent */
function rowView(row, isCurrent) {
  const input = element("input", "");
  Object.assign(input, { type: row.ticked === null ? "radio" : "checkbox", name: "row", checked: row.ticked ?? isCurrent });
  const label = element("label", "", input, element("span", "", row.label), element("small", "", row.hint));
  if (row.preview && row.preview !== row.label) label.append(element("pre", "", row.preview));
  return label;
}

/** @param {HTMLElement[]} rows */
function filterFor(rows) {
  const input = element("input", "filter");
  input.placeholder = input.ariaLabel = strings.search;
  input.oninput = () => {
    for (const row of rows) row.hidden = !row.textContent?.toLowerCase().includes(input.value.toLowerCase());
    rows.find((row) => !row.hidden)?.querySelector("input")?.click();
  };
  return input;
}

/** @param {string} label @param {boolean} isPrimary @param {() => void} action */
function button(label, isPrimary, action) {
  const made = element("button", isPrimary ? "primary" : "", label);
  made.onclick = action;
  return made;
}

/** @param {Question | null} question @param {(id: number, answer: Answer) => void} send */
export function show(question, send) {
  const hadFocus = dialog.contains(document.activeElement);
  dialog.hidden = !question;
  dialog.replaceChildren();
  if (!question) return void (hadFocus && byId("prompt").focus());

  const [rows, actions] = [question.rows.map((row, at) => rowView(row, at === question.current)), element("div", "actions")];
  const answer = (/** @type {string} */ key, text = "") => {
    const picked = rows.flatMap((row, at) => (!row.hidden && row.querySelector("input")?.checked ? [at] : []));
    send(question.id, { key, rows: picked, text });
  };
  const choose = (/** @type {Choice} */ { key, label, needs }) => {
    if (needs.type === "nothing") return answer(key);
    const field = needs.type === "editor" ? element("textarea", "editor", needs.text) : element("input", "line");
    if (needs.type === "line") Object.assign(field, { placeholder: needs.prompt, ariaLabel: needs.prompt, type: needs.masked ? "password" : "text" });
    const confirm = button(needs.type === "line" ? strings.send : label, true, () => answer(key, field.value));
    actions.replaceChildren(field, confirm, button(strings.close, false, () => (question.choices.length > 1 ? offer() : send(question.id, { key: null }))));
    field.focus();
  };
  const offer = (showsExtra = false) => {
    const primary = question.choices.find((choice) => choice.role === "accept");
    const shown = question.choices.filter((choice) => showsExtra || !choice.is_extra);
    actions.replaceChildren(...shown.map((choice) => button(choice.label, choice === primary, () => choose(choice))));
    if (shown.length < question.choices.length) actions.append(button(strings.more, false, () => offer(true)));
    if (question.expected) actions.append(button(strings.close, false, () => send(question.id, { key: null })));
  };
  offer();
  if (!question.expected) {
    const buttons = actions.querySelectorAll("button");
    for (const made of buttons) made.disabled = true;
    setTimeout(() => buttons.forEach((made) => (made.disabled = false)), REACTION_TIME);
  }

  const title = Object.assign(element("h2", "", question.title), { id: "question" });
  const filter = rows.length > 8 && question.rows[0].ticked === null ? [filterFor(rows)] : [];
  const list = rows.length ? [...filter, element("div", "rows", ...rows)] : [];
  dialog.append(title, element("div", "details", ...question.details.map(detailView)), ...list, actions);
  dialog.onkeydown = (event) => {
    if (event.key === "Escape") send(question.id, { key: null });
    if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
    /** @type {HTMLElement | null} */ (actions.querySelector(".primary"))?.click();
  };
  // One that comes unasked never takes the keyboard: a key meant for the composer must not answer it.
  if (question.expected) (dialog.querySelector("input") ?? dialog).focus();
  if (question.choices.length === 1 && question.choices[0].needs.type === "line") choose(question.choices[0]);
}
