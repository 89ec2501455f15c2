// A question of the session's, above the composer.

import { chart, withBars } from "./chart.js";
import { diffView } from "./diff.js";
import { breakable, button, byId, element, strings } from "./dom.js";
import { Review } from "./review.js";

/** @typedef {{type: "nothing"} | {type: "line", prompt: string, masked: boolean} | {type: "editor", text: string}} Needs */
/** @typedef {{key: string, role: string, is_extra: boolean, label: string, needs: Needs}} Choice */
/** @typedef {{label: string, hint: string, preview: string, ticked: boolean | null}} Row */
/** @typedef {{id: number, kind: string, title: string, details: {type: string, value: any}[], rows: Row[], current: number, choices: Choice[], expected: boolean}} Question */
/** @typedef {{key: string | null, rows?: number[], text?: string}} Answer */
/** @typedef {(id: number, answer: Answer) => void} Send */

/** How long a click or a key may still be meant for what was there before, in milliseconds. */
const REACTION_TIME = 600;
/** How long the review stays after one of its choices, for the dialog that follows to take its place. */
const HANDOVER_TIME = 400;
/** A longer list gets a field to search it. */
const SHORT_LIST = 8;

const dialog = byId("dialog");
/** @type {View | undefined} */
let shown;
let lastAnswerTime = -Infinity;

/** One question on the page. */
class View {
  actions = element("div", "actions");
  /** Until then, it takes no click and no key. */
  isReady = true;
  /** The actions have made way for a field, in which the user completes a choice. */
  hasField = false;
  /** It has been answered, and another dialog is about to follow. */
  isHandingOver = false;

  /** @param {Question} question @param {Send} send */
  constructor(question, send) {
    this.question = question;
    this.send = send;
    this.rows = question.rows.map((row, at) => rowView(row, at === question.current));
  }

  /** @param {HTMLElement} title */
  draw(title) {
    const { question, rows } = this;
    const filter = rows.length > SHORT_LIST && question.rows[0].ticked === null ? [filterFor(rows)] : [];
    const list = rows.length ? [...filter, element("div", "rows", ...rows)] : [];
    dialog.replaceChildren(title, element("div", "details", ...question.details.map(detailView)), ...list, this.actions);
    dialog.querySelector("label:has([type=radio]:checked)")?.scrollIntoView({ block: "nearest" });
  }

  open() {
    const { question } = this;
    this.draw(Object.assign(element("h2", "", question.title), { id: "question" }));
    dialog.onkeydown = (event) => this.takeKey(event);
    // Whoever types into it has seen it.
    dialog.oninput = () => void (question.expected && this.setReady(true));

    const wait = question.expected ? lastAnswerTime + REACTION_TIME - performance.now() : REACTION_TIME;
    if (wait > 0) {
      this.isReady = false;
      setTimeout(() => this.setReady(true), wait);
    }
    this.offer(false);
    // One that comes unasked never takes the keyboard: a key meant for the composer must not answer it.
    if (question.expected) this.focusList();
    if (question.expected && this.isOnlyField()) this.choose(question.choices[0]);
  }

  focusList() {
    const wanted = dialog.querySelector(".filter") ?? dialog.querySelector("input:checked") ?? dialog;
    /** @type {HTMLElement} */ (wanted).focus();
  }

  isOnlyField() {
    return this.question.choices.length === 1 && this.question.choices[0].needs.type === "line";
  }

  /** @param {boolean} isReady */
  setReady(isReady) {
    this.isReady = isReady;
    for (const made of this.actions.querySelectorAll("button")) made.ariaDisabled = String(!isReady);
  }

  /** @param {HTMLElement[]} controls */
  setActions(controls) {
    const hadFocus = this.actions.contains(document.activeElement);
    this.actions.replaceChildren(...controls);
    this.setReady(this.isReady);
    if (hadFocus) dialog.focus();
  }

  /** @param {string} label @param {boolean} isPrimary @param {() => void} action */
  button(label, isPrimary, action) {
    return button(label, isPrimary ? "primary" : "", () => this.isReady && action());
  }

  /** @param {boolean} showsExtra */
  offer(showsExtra) {
    const { choices, expected } = this.question;
    const primary = choices.find((choice) => choice.role === "accept");
    const offered = choices.filter((choice) => showsExtra || !choice.is_extra);
    const buttons = offered.map((choice) => this.button(choice.label, choice === primary, () => this.choose(choice)));
    if (offered.length < choices.length) buttons.push(this.button(strings.more, false, () => this.offer(true)));
    const hasWayOut = offered.some((choice) => choice.role === "reject" && choice.needs.type === "nothing");
    if (expected && !hasWayOut) buttons.push(this.button(strings.close, false, () => this.answer(null)));
    this.hasField = false;
    this.setActions(buttons);
  }

  /** @param {Choice} choice */
  choose({ key, label, needs }) {
    if (needs.type === "nothing") return this.answer(key);
    const field = needs.type === "editor" ? element("textarea", "editor", needs.text) : element("input", "line");
    if (needs.type === "line") Object.assign(field, { placeholder: needs.prompt, ariaLabel: needs.prompt, type: needs.masked ? "password" : "text" });
    else field.ariaLabel = label;
    const editorLabel = this.question.kind === "approval" ? strings.approve_edited : strings.save;
    const confirm = this.button(needs.type === "line" ? strings.send : editorLabel, true, () => this.answer(key, field.value));
    this.hasField = true;
    this.setActions([field, confirm, this.button(strings.cancel, false, () => this.goBack())]);
    field.focus();
  }

  /** From a field to the choices, and from there out of the dialog. */
  goBack() {
    if (this.hasField && !(this.question.expected && this.isOnlyField())) this.offer(false);
    else this.answer(null);
  }

  /** @param {string | null} key */
  answer(key, text = "") {
    const rows = this.rows.flatMap((row, at) => (!row.hidden && row.querySelector("input")?.checked ? [at] : []));
    lastAnswerTime = performance.now();
    this.send(this.question.id, key === null ? { key } : { key, rows, text });
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    if (event.key !== "Enter" || event.isComposing || event.target instanceof HTMLTextAreaElement) return;
    const isInField = event.target instanceof HTMLInputElement;
    if (event.repeat || isInField) event.preventDefault();
    if (isInField && !event.repeat) this.primary()?.click();
  }

  /** @returns {HTMLElement | null} */
  primary() {
    return this.actions.querySelector(".primary");
  }
}

/** Changed files to look through, in the place of the conversation. */
class ReviewView extends View {
  /** @param {Question} question @param {Send} send */
  constructor(question, send) {
    super(question, send);
    const diffs = question.details.filter((detail) => detail.type === "diff").map((detail) => detail.value);
    this.review = new Review(diffs, question.current);
    this.rows = this.review.rows;
  }

  /** @param {HTMLElement} title */
  draw(title) {
    const { review } = this;
    const notes = this.question.details.filter((detail) => detail.type !== "diff").map(detailView);
    const [words, total] = this.question.title.split("  ");
    title.replaceChildren(words, " ", element("small", "counts", total ?? ""));
    const top = element("div", "top", title);
    dialog.replaceChildren(top, element("div", "details", ...notes), this.actions);
    if (!review.diffs.length) return;
    top.append(element("small", "keys", strings.review_keys), ...review.jumpButtons());
    this.actions.before(review.body());
    review.showFile(review.file);
  }

  /** The keys that scroll then move the diff. */
  focusList() {
    (this.review.diffs.length ? this.review.pane : dialog).focus();
  }

  /** @param {Choice} choice */
  choose(choice) {
    this.isHandingOver = true;
    super.choose(choice);
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (this.review.takeKey(event.key)) return event.preventDefault();
    const choice = this.question.choices.find((choice) => choice.key === event.key);
    if (!choice) return super.takeKey(event);
    event.preventDefault();
    if (this.isReady && !event.repeat) this.choose(choice);
  }
}

/** @param {Question["details"][0]} detail */
function detailView({ type, value }) {
  if (type === "diff") return diffView(value);
  if (type === "chart") return chart(value);
  if (type === "command") return element("pre", type, value);
  // Text of several lines may be laid out in columns.
  if (type === "text" && value.includes("\n")) return element("p", "text columns", ...withBars(value));
  return element("p", type, value);
}

/** @param {Row} row @param {boolean} isCurrent */
function rowView(row, isCurrent) {
  const input = element("input", "");
  Object.assign(input, { type: row.ticked === null ? "radio" : "checkbox", name: "row", checked: row.ticked ?? isCurrent });
  const label = element("label", "", input, element("span", "", breakable(row.label)), element("small", "", row.hint));
  if (row.preview && row.preview !== row.label && row.preview !== row.hint) label.append(element("pre", "", row.preview));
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

export const isOpen = () => shown !== undefined;
/** Whether a command of the user's has opened it. */
export const isPanel = () => shown?.question.expected === true;
export const isUnasked = () => shown?.question.expected === false;

export function escape() {
  // Closing a panel does no harm, while dismissing anything else stops the turn.
  if (shown?.isReady || isPanel()) shown?.goBack();
}

/** Moves the keyboard to the main choice, or to the list that comes before it. Returns whether a dialog is open. */
export function takeFocus() {
  if (!shown) return false;
  if (shown.rows.length) shown.focusList();
  else (shown.actions.querySelector("input") ?? shown.primary() ?? shown.actions.querySelector("button"))?.focus();
  return true;
}

export function close() {
  if (dialog.contains(document.activeElement)) byId("prompt").focus();
  shown = undefined;
  dialog.hidden = true;
  dialog.replaceChildren();
}

/** @param {Question | null} question @param {Send} send */
export function show(question, send) {
  // After a lost connection it comes again, and what was typed into it stays.
  if (shown && JSON.stringify(question) === JSON.stringify(shown.question)) return;
  const before = shown;
  if (!question && before?.isHandingOver) return void setTimeout(() => shown === before && close(), HANDOVER_TIME);
  close();
  if (!question) return;
  dialog.hidden = false;
  dialog.dataset.kind = question.kind;
  shown = question.kind === "review" ? new ReviewView(question, send) : new View(question, send);
  shown.open();
}
