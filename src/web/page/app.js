// Following the session in the address, and the parts of the page around the conversation.

import * as composer from "./composer.js";
import { listen, reasonOf, request, sender } from "./connection.js";
import * as dialog from "./dialog.js";
import { byId, element, onSingleClick, strings } from "./dom.js";
import * as sidebar from "./sidebar.js";
import * as transcript from "./transcript.js";

/**
 * @typedef {{id: string, name: string, model: string, mode: string, approve: string, folder: string, place: string, asks: string,
 *   sandbox: string, is_confined: boolean, running: string, usage: string[], waiting: string[], language: string}} Status
 */

/** The waits between tries to connect, in milliseconds. The last one repeats. */
const RETRY_WAITS = [100, 700, 700, 1500, 3000];

const mode = /** @type {HTMLSelectElement} */ (byId("mode"));
const undo = /** @type {HTMLButtonElement} */ (byId("undo"));

/** The part of the address that the page shows. */
let address = "";
/** The slot of that session, or nothing if it could not be opened. */
let slot = Promise.resolve("");
/** Ends the present connection. */
let connection = new AbortController();
let failures = 0;
/** The latest order. Each waits for the one before, so that they arrive as they were given. @type {Promise<unknown>} */
let lastOrder = Promise.resolve();
/** @type {Status | undefined} */
let status;
let isBusy = false;
/** The work is on a prompt, so it goes on behind any panel. */
let isTurn = false;
let activity = "";

/** @param {object} order @returns {Promise<Response>} */
function send(order) {
  // A link has been followed, and its event is still to come.
  if (location.hash !== address) connect();
  const sending = Promise.all([slot, lastOrder]).then(([slot]) => (slot ? request("POST", `live/${slot}`, order) : Response.error()));
  lastOrder = sending;
  return sending;
}

/** Returns whether the session has taken it. @param {string} text */
async function submit(text) {
  const response = await send({ type: "submit", text, tab: sender });
  const isTooLarge = response.status === 413;
  byId("unsent").textContent = response.ok ? "" : isTooLarge ? strings.too_large : strings.not_sent;
  return response.ok;
}

function showActivity() {
  const state = dialog.isUnasked() ? strings.waiting : activity || (isBusy && !dialog.isOpen() ? strings.working : "");
  byId("activity").textContent = state;
  const isAtWork = isBusy && (isTurn || !dialog.isPanel());
  byId("stop").hidden = !isAtWork;
  undo.disabled = isAtWork;
  undo.title = undo.disabled ? strings.undo_later : "";
  showTitle();
}

/** The state comes first, since a tab shows only the start of a title. */
function showTitle() {
  let state = "";
  if (dialog.isUnasked()) state = strings["title.waiting"];
  else if (isBusy && !dialog.isOpen()) state = strings["title.working"];
  document.title = [state, status?.name || status?.place, "elpis"].filter(Boolean).join(" · ");
}

/** @param {string[]} lines */
function showWaiting(lines) {
  byId("waiting").hidden = !lines.length;
  byId("take-back").hidden = !status;
  byId("waiting-lines").replaceChildren(...lines.map((line) => element("div", "", `↳ ${line}`)));
}

/** Says why the page has no session, and offers the ways on. @param {string} reason @param {("again" | "start")[]} ways */
function showTrouble(reason, ways) {
  byId("trouble").hidden = false;
  byId("welcome").hidden = true;
  byId("reason").textContent = reason;
  byId("again").hidden = !ways.includes("again");
  byId("start").hidden = !ways.includes("start");
  isBusy = false;
  activity = "";
  showWaiting([]);
  showActivity();
}

/** @param {Record<string, string>} words */
function setStrings(words) {
  Object.assign(strings, words);
  for (const node of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-text], [data-label]"))) {
    if (node.dataset.text) node.textContent = strings[node.dataset.text];
    else node.ariaLabel = node.title = strings[node.dataset.label ?? ""];
  }
  byId("prompt").setAttribute("placeholder", strings.prompt);
  if (!status) showHeader();
  sidebar.draw();
}

function showHeader() {
  byId("name").textContent = status?.name || strings.new_session;
  byId("model").textContent = status?.model || strings.model;
  byId("controls").hidden = !status;
  byId("status").replaceChildren(...(status ? statusParts(status) : []));
}

/** What differs from the cautious default stands out. @param {Status} status */
function statusParts(status) {
  const parts = [
    Object.assign(element("span", "", status.place), { title: status.folder }),
    element("span", status.mode === "auto" && status.approve === "ask" ? "" : "unusual", status.asks),
    element("span", status.is_confined ? "" : "unconfined", status.sandbox),
    element("span", "unusual", status.running),
    ...status.usage.map((part) => element("span", "", part)),
  ];
  return parts.filter((part) => part.textContent);
}

/** @param {Status} latest */
function setStatus(latest) {
  const before = status;
  status = latest;
  mode.value = latest.mode;
  document.documentElement.lang = latest.language;
  if (latest.name) setAddress({ id: latest.id });
  else void slot.then((slot) => status === latest && setAddress({ slot }));
  showHeader();
  showWaiting(latest.waiting);
  sidebar.setPresent(latest.id);
  if (before && before.name !== latest.name) void sidebar.changed();
}

/** Changes nothing if the user has just gone elsewhere. @param {Record<string, string>} fields */
function setAddress(fields) {
  const wanted = `#${new URLSearchParams(fields)}`;
  if (location.hash !== address || wanted === address) return;
  history.replaceState(null, "", wanted);
  address = location.hash;
}

/** @type {Record<string, (message: any) => void>} */
const handlers = {
  history: ({ page }) => transcript.reset(page),
  item: ({ item }) => transcript.add(item),
  draft: transcript.showDraft,
  progress: ({ value }) => transcript.showProgress(value),
  question: ({ value }) => dialog.show(value, (id, answer) => void send({ type: "answer", id, answer })),
  commands: ({ value }) => composer.setCommands(value),
  completions: ({ value }) => composer.offerFiles(value),
  returned: ({ value, tab }) => void (tab === sender && composer.giveBack(value)),
  waiting: ({ value }) => showWaiting(value),
  activity: ({ value }) => void (activity = value),
  strings: ({ value }) => setStrings(value),
  status: ({ value, place, usage }) => setStatus({ ...value, place, usage }),
  visit({ id, tab }) {
    const wanted = `#${new URLSearchParams({ id })}`;
    if (tab && tab !== sender) return;
    // With no status, the address in hand leads nowhere, and Back should not return to it.
    if (status) location.hash = wanted;
    else history.replaceState(null, "", wanted);
    connect();
  },
  busy({ value, is_turn }) {
    if (isBusy && !value) void sidebar.changed();
    isBusy = value;
    isTurn = is_turn;
  },
  closed({ reason }) {
    if (!reason) return reconnect();
    connection.abort();
    showTrouble(reason, ["again", "start"]);
  },
};

/** @param {string} batch @param {AbortSignal} until */
function receive(batch, until) {
  if (!batch) return reconnect();
  failures = 0;
  byId("trouble").hidden = true;
  transcript.following(() => {
    for (const message of JSON.parse(batch)) if (!until.aborted) handlers[message.type](message);
    showActivity();
  });
}

/** Every connection starts with all that there is, so a lost one loses nothing. */
function connect() {
  connection.abort();
  connection = new AbortController();
  if (location.hash !== address) forgetSession();
  address = location.hash;
  slot = open(connection.signal);
}

function forgetSession() {
  status = undefined;
  isBusy = false;
  byId("unsent").textContent = "";
  dialog.close();
  transcript.reset({ items: [], first: 0, more: false });
  transcript.showDraft({ from: 0, blocks: [], reasoning: "" });
  showHeader();
  showWaiting([]);
  sidebar.setPresent("");
}

/** Returns the session's slot. @param {AbortSignal} until */
async function open(until) {
  const wanted = Object.fromEntries(new URLSearchParams(address.slice(1)));
  const response = await request("POST", "open", wanted);
  const opened = response.ok ? await response.json().catch(() => undefined) : undefined;
  const reason = opened ? undefined : await reasonOf(response);
  if (until.aborted) return opened?.slot ?? "";
  if (opened) {
    if (!wanted.id && !wanted.name) setAddress({ slot: opened.slot });
    listen(opened.slot, (batch) => receive(batch, until), until);
    void sidebar.refresh();
    return opened.slot;
  }
  await hasStrings;
  dialog.close();
  if (response.status === 403) showTrouble(strings.restarted, []);
  else if (reason) showTrouble(reason, response.status === 404 ? ["start"] : ["again", "start"]);
  else {
    showTrouble(strings.offline, []);
    reconnect();
  }
  return "";
}

function reconnect() {
  const lost = connection;
  lost.abort();
  setTimeout(() => connection === lost && connect(), RETRY_WAITS[Math.min(failures++, RETRY_WAITS.length - 1)]);
}

async function showOlder() {
  const from = await slot;
  await transcript.showOlder(async (first) => {
    const response = await request("GET", `live/${from}/before/${first}`);
    return response.ok ? response.json() : undefined;
  });
}

/** Esc closes the innermost thing that is open, wherever the keyboard is. With nothing open, it stops the work. @param {KeyboardEvent} event */
function escape(event) {
  if (event.key !== "Escape" || event.isComposing || event.repeat || event.defaultPrevented) return;
  if (sidebar.isOpen()) sidebar.setOpen(false);
  else if (dialog.isOpen()) dialog.escape();
  else void send({ type: "interrupt" });
}

/** @param {string | null} theme */
function setTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
  if (theme) localStorage.setItem("theme", theme);
}

function startAnew() {
  sidebar.setOpen(false);
  location.hash = "new";
}

for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-command]"))) {
  onSingleClick(button, () => submit(button.dataset.command ?? ""));
}
onSingleClick(byId("new"), startAnew);
onSingleClick(byId("start"), startAnew);
onSingleClick(byId("again"), connect);
onSingleClick(byId("stop"), () => send({ type: "interrupt" }));
onSingleClick(byId("take-back"), () => send({ type: "withdraw" }));
onSingleClick(byId("older"), showOlder);
byId("theme").onclick = () => {
  const present = document.documentElement.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  setTheme(present === "dark" ? "light" : "dark");
};
mode.onchange = () => send({ type: "mode", mode: mode.value });
addEventListener("keydown", escape);
onhashchange = () => {
  byId("prompt").focus();
  if (location.hash !== address) connect();
};

/** A session brings words in its own language. These are for the time without one. */
const hasStrings = request("GET", "strings").then(async (response) => {
  const words = response.ok ? await response.json() : undefined;
  if (words && !strings.send) setStrings(words);
});

setTheme(localStorage.getItem("theme"));
composer.start(submit, (query) => void send({ type: "complete", query }), dialog.takeFocus);
address = location.hash;
connect();
void sidebar.refresh();
