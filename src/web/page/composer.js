// The prompt, with suggestions for commands after `/` and files after `@`.

import { byId, element } from "./dom.js";

const prompt = /** @type {HTMLTextAreaElement} */ (byId("prompt"));
const list = byId("suggestions");

/** @type {{name: string, description: string}[]} */
let commands = [];
/** Each suggestion and its description. @type {string[][]} */
let offered = [];
let current = 0;

const word = () => /(?:^\/|(?<!\S)@)\S*$/.exec(prompt.value.slice(0, prompt.selectionStart))?.[0] ?? "";

/** @param {string[][]} suggestions */
function offer(suggestions, at = 0) {
  [offered, current, list.hidden] = [suggestions, at, suggestions.length === 0];
  const rows = suggestions.map(([text, description], index) => {
    const row = element("li", "", element("b", "", text), element("small", "", description));
    return Object.assign(row, { role: "option", ariaSelected: String(index === at), onclick: () => accept(text) });
  });
  list.replaceChildren(...rows);
  rows[at]?.scrollIntoView({ block: "nearest" });
}

/** @param {string} text */
function accept(text) {
  prompt.setRangeText(`${text} `, prompt.selectionStart - word().length, prompt.selectionStart, "end");
  offer([]);
  prompt.focus();
}

/** @param {typeof commands} known */
export const setCommands = (known) => void (commands = known);

/** @param {{query: string, paths: string[]}} found */
export function offerFiles({ query, paths }) {
  if (word() === `@${query}`) offer(paths.map((path) => [path.includes(" ") ? `@"${path}"` : `@${path}`, ""]));
}

/** @param {string} text */
export const giveBack = (text) => void (prompt.value = [prompt.value, text].filter(Boolean).join("\n"));

/**
 * @param {(text: string) => Promise<boolean>} send Returns whether the text was taken.
 * @param {(query: string) => void} askForFiles
 * @param {() => boolean} goToDialog Returns whether there was one.
 */
export function start(send, askForFiles, goToDialog) {
  const submit = async () => {
    const text = prompt.value;
    if (!text.trim()) return;
    prompt.value = "";
    offer([]);
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
    if (!(await send(text))) giveBack(text);
  };
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    void submit();
  };
  prompt.oninput = () => {
    const typed = word();
    const matching = commands.filter((command) => typed[0] === "/" && command.name.startsWith(typed.slice(1)));
    offer(matching.sort((a, b) => Number(`/${b.name}` === typed) - Number(`/${a.name}` === typed)).map((command) => [`/${command.name}`, command.description]));
    if (typed[0] === "@") askForFiles(typed.slice(1));
  };
  prompt.onkeydown = (event) => {
    const [chosen, step] = [offered[current]?.[0], { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key]];
    if (event.key === "Tab" && !chosen && goToDialog()) return event.preventDefault();
    if (event.isComposing || event.shiftKey) return;
    if (chosen && step !== undefined) offer(offered, (current + step) % offered.length);
    else if (chosen && (event.key === "Tab" || (event.key === "Enter" && chosen !== word()))) accept(chosen);
    else if (event.key === "Enter") void submit();
    else if (chosen && event.key === "Escape") offer([]);
    else return;
    event.preventDefault();
  };
  prompt.value = sessionStorage.getItem("draft") ?? "";
  addEventListener("pagehide", () => sessionStorage.setItem("draft", prompt.value));
}
