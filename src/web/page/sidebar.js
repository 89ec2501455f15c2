// The list of sessions, in which each can be renamed and deleted.

import { reasonOf, request } from "./connection.js";
import { button, byId, element, strings } from "./dom.js";

/** @typedef {{id: string, name: string, title: string, updated: number}} Session */

const LISTED = 300;
const list = byId("sessions");
/** Tells the other tabs that the list has changed. */
const otherTabs = new BroadcastChannel("sessions");

/** @type {Session[]} */
let sessions = [];
/** The id of this tab's session. */
let present = "";
/** Counts the requests for the list, so that a late answer is dropped. */
let requests = 0;

export const isOpen = () => document.body.classList.contains("menu");

/** On a narrow screen the sidebar is a menu. @param {boolean} open */
export function setOpen(open) {
  document.body.classList.toggle("menu", open);
  byId("menu").ariaExpanded = String(open);
}

/** @param {string} id */
export function setPresent(id) {
  present = id;
  draw();
}

export function changed() {
  otherTabs.postMessage(null);
  return refresh();
}

export async function refresh() {
  const own = ++requests;
  const response = await request("GET", "sessions");
  const latest = response.ok ? await response.json().catch(() => sessions) : sessions;
  if (own !== requests) return;
  sessions = latest;
  draw();
}

/** A row that is being renamed or deleted is left as it is, and so is the keyboard's place. */
export function draw() {
  if (list.querySelector("form")) return;
  const rows = sessions.slice(0, LISTED).map(row);
  const focused = [...list.querySelectorAll("a, button")].findIndex((control) => control === document.activeElement);
  const fresh = element("div", "", ...(rows.length ? rows : [element("small", "", strings.no_sessions ?? "")]));
  if (fresh.innerHTML === list.innerHTML) return;
  list.replaceChildren(...fresh.childNodes);
  /** @type {HTMLElement | undefined} */ (list.querySelectorAll("a, button")[focused])?.focus();
}

/** @param {Session} session */
function row(session) {
  const time = new Date(session.updated).toLocaleString(document.documentElement.lang || undefined, { dateStyle: "short", timeStyle: "short" });
  const link = element("a", "", element("span", "", session.name), element("small", "", session.title), element("small", "", time));
  Object.assign(link, { href: `#${new URLSearchParams({ id: session.id })}`, title: session.title, ariaCurrent: String(session.id === present) });
  link.onclick = () => setOpen(false);
  const made = element("div", "session", link);
  const rename = button("✎", "icon", () => askName(session, made));
  const remove = button("✕", "icon", () => askToDelete(session, made));
  rename.title = rename.ariaLabel = `${strings.rename} ${session.name}`;
  remove.title = remove.ariaLabel = `${strings.delete} ${session.name}`;
  made.append(rename, remove);
  return made;
}

/** @param {Session} session @param {HTMLElement} place */
function askName(session, place) {
  const field = Object.assign(element("input", ""), { value: session.name, ariaLabel: strings.rename });
  ask(place, field, element("button", "primary", strings.rename), () => request("POST", pathOf(session), { name: field.value }));
  field.select();
}

/** @param {Session} session @param {HTMLElement} place */
function askToDelete(session, place) {
  const question = element("p", "", strings.confirm_delete.replace("{name}", () => session.name));
  ask(place, question, element("button", "danger", strings.delete), async () => {
    const response = await request("DELETE", pathOf(session));
    if (response.ok && session.id === present) location.hash = "new";
    return response;
  });
}

/** @param {Session} session */
const pathOf = (session) => `sessions/${encodeURIComponent(session.id)}`;

/**
 * Puts a small form in the place of a row, until its request has gone through or it is cancelled.
 * @param {HTMLElement} place
 * @param {HTMLElement} subject
 * @param {HTMLButtonElement} confirm
 * @param {() => Promise<Response>} act
 */
function ask(place, subject, confirm, act) {
  const problem = Object.assign(element("p", "problem"), { role: "alert" });
  const cancel = button(strings.cancel, "", () => close());
  const form = element("form", "", subject, problem, element("div", "actions", confirm, cancel));
  const close = () => {
    form.replaceWith(place);
    place.querySelector("a")?.focus();
    draw();
  };
  confirm.onclick = (event) => event.detail <= 1;
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    const response = await act();
    confirm.disabled = false;
    if (!response.ok) return problem.replaceChildren((await reasonOf(response)) ?? strings.offline);
    form.remove();
    await changed();
  };
  form.onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.stopPropagation();
    close();
  };
  place.replaceWith(form);
  (subject instanceof HTMLInputElement ? subject : cancel).focus();
}

otherTabs.onmessage = refresh;
// A terminal may have changed the list meanwhile.
addEventListener("focus", refresh);
byId("menu").onclick = () => setOpen(!isOpen());
byId("shade").onclick = () => setOpen(false);
