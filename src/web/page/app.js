// The connection to a session, and the parts of the page around the conversation.

import * as composer from "./composer.js";
import * as dialog from "./dialog.js";
import { byId, count, element, strings } from "./dom.js";
import * as transcript from "./transcript.js";

/** @typedef {{name: string, model: string, mode: string, approve: string, sandbox: string, tokens: number, cost: string, window: number, waiting: string[], language: string}} Status */

const mode = /** @type {HTMLSelectElement} */ (byId("mode"));
let [slot, name, busy] = ["", "", false];
/** @type {EventSource | undefined} */
let events;

/** @param {string} path @param {object} body */
const post = (path, body) =>
  fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) }).catch(() => Response.error());

/** @param {object} order */
const send = async (order) => (await post(`live/${slot}`, order)).ok;

/** @param {string} text */
const showActivity = (text) => byId("activity").replaceChildren(text);

async function listSessions() {
  /** @type {{name: string, title: string, updated: number}[]} */
  const sessions = await fetch("sessions").then((response) => response.json()).catch(() => []);
  const links = sessions.slice(0, 300).map((session) => {
    const time = new Date(session.updated).toLocaleString(document.documentElement.lang || undefined, { dateStyle: "short", timeStyle: "short" });
    const link = element("a", "", element("span", "", session.title || session.name), element("small", "", `${session.name} · ${time}`));
    return Object.assign(link, { href: `#${new URLSearchParams({ name: session.name })}`, ariaCurrent: String(session.name === name) });
  });
  byId("sessions").replaceChildren(...(links.length ? links : [element("small", "", strings.no_sessions ?? "")]));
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
  returned: ({ value }) => composer.giveBack(value),
  activity: ({ value }) => showActivity(value),
  closed: () => events?.close(),
  busy({ value }) {
    busy = value;
    byId("stop").hidden = !busy;
    showActivity(busy ? strings.working : "");
    if (!busy) void listSessions();
  },
  strings({ value }) {
    Object.assign(strings, value);
    for (const node of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-text], [data-label]"))) {
      if (node.dataset.text) node.textContent = strings[node.dataset.text];
      else node.ariaLabel = node.title = strings[node.dataset.label ?? ""];
    }
    byId("prompt").setAttribute("placeholder", strings.prompt);
  },
  status(/** @type {{value: Status}} */ { value: status }) {
    const isRenamed = name !== status.name;
    [name, mode.value, document.documentElement.lang] = [status.name, status.mode, status.language];
    history.replaceState(null, "", `#${new URLSearchParams(name ? { name } : { slot })}`);
    document.title = name ? `${name} · elpis` : "elpis";
    byId("name").textContent = name || strings.new_session;
    byId("model").textContent = status.model || strings.model;
    const parts = [status.approve, status.sandbox, `${count(status.tokens)}/${count(status.window)}`, ...(status.cost ? [status.cost] : []), ...status.waiting.map((text) => `↳ ${text}`)];
    byId("status").textContent = parts.join(" · ");
    if (isRenamed) void listSessions();
  },
};

/** Every connection starts with all that there is, so a lost one loses nothing. */
async function connect() {
  events?.close();
  const wanted = location.hash;
  const response = await post("open", Object.fromEntries(new URLSearchParams(wanted.slice(1))));
  if (!response.ok) return reconnect();
  const opened = await response.json();
  if (wanted !== location.hash) return;
  events?.close();
  slot = opened.slot;
  if (!wanted.includes("name=")) history.replaceState(null, "", `#slot=${slot}`);
  events = new EventSource(`live/${slot}`);
  events.onopen = () => handlers.busy({ value: false });
  events.onmessage = ({ data }) => transcript.following(() => JSON.parse(data).forEach((/** @type {any} */ message) => handlers[message.type](message)));
  events.onerror = reconnect;
}

function reconnect() {
  events?.close();
  showActivity(strings.offline ?? "");
  setTimeout(connect, 700);
}

/** @param {string | null} theme */
function setTheme(theme) {
  document.documentElement.style.colorScheme = theme ?? "";
  if (theme) localStorage.setItem("theme", theme);
}

for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-command]"))) {
  button.onclick = () => send({ type: "submit", text: button.dataset.command });
}
byId("language").onclick = () => send({ type: "submit", text: "/lang" });
byId("stop").onclick = () => send({ type: "interrupt" });
byId("new").onclick = () => (location.hash = "new");
byId("menu").onclick = () => document.body.classList.toggle("menu");
byId("older").onclick = async () => transcript.prepend(await (await fetch(`live/${slot}/before/${transcript.first}`)).json());
byId("theme").onclick = () => {
  const present = document.documentElement.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  setTheme(present === "dark" ? "light" : "dark");
};
mode.onchange = () => send({ type: "mode", mode: mode.value });
onhashchange = () => {
  document.body.classList.remove("menu");
  byId("prompt").focus();
  void connect();
};

setTheme(localStorage.getItem("theme"));
composer.start(send);
void connect();
