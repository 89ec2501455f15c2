// Addresses, the sidebar, and who holds a session.

import assert from "node:assert/strict";
import { button, composerHolds, dialogWith, isAt, picture, scene, sees, send } from "./scene.js";

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page @param {string} name */
async function deleteInSidebar(page, name) {
  await button(page, `Delete ${name}`).click();
  await sees(page, `Delete ${name} for good?`);
  await button(page, "Delete").click();
  await page.locator("#sessions form").waitFor({ state: "detached" });
}

/** @param {Page} page @param {string} name @param {string} newName */
async function renameInSidebar(page, name, newName) {
  await button(page, `Rename ${name}`).click();
  await page.keyboard.type(newName);
  await page.keyboard.press("Enter");
}

scene("the sidebar deletes the open session, and its other tabs are told", async (site) => {
  const page = await site.session("alpha");
  const other = await site.tab(new URL(page.url()).hash);
  await deleteInSidebar(page, "alpha");
  await isAt(page, "New session");
  await sees(other, "Deleted alpha.");
  await sees(other, "No sessions yet.");
  assert.deepEqual(site.names(), []);
});

scene("going back to a session that was just left and deleted creates nothing", async (site) => {
  const page = await site.session("alpha");
  await button(page, "New session").click();
  await isAt(page, "New session");
  await deleteInSidebar(page, "alpha");
  await page.goBack();
  await sees(page, "This session does not exist.");
  assert.deepEqual(site.names(), []);
  await button(page.getByRole("alert"), "New session").click();
  await page.locator("#controls").waitFor();
});

scene("the sidebar renames a session in every tab, and refuses a name that is taken", async (site) => {
  const first = await site.session("alpha");
  const second = await site.session("beta");
  await renameInSidebar(second, "alpha", "beta");
  await sees(second, "already a session named 'beta'");
  await picture(second, "rename");
  await second.keyboard.press("Escape");
  await renameInSidebar(second, "alpha", "<b>gamma");
  await isAt(first, "<b>gamma");
  await button(first, "Rename <b>gamma").waitFor();
  assert.deepEqual(site.names(), ["beta", "<b>gamma"]);
});

scene("an address outlasts a rename in /resume", async (site) => {
  const page = await site.session("alpha");
  await button(page, "New session").click();
  await send(page, "/resume");
  await button(page, "rename").click();
  await page.keyboard.type("omega");
  await page.keyboard.press("Enter");
  await dialogWith(page, "omega");
  await page.goBack();
  await isAt(page, "omega");
  await sees(page, "Done.");
  assert.deepEqual(site.names(), ["omega"]);
});

scene("/resume deletes the session that it was opened in", async (site) => {
  const page = await site.session("alpha");
  await send(page, "/resume");
  await button(page, "delete").click();
  await dialogWith(page, "for good?");
  await button(page, "delete").click();
  await sees(page, "Deleted alpha.");
  await isAt(page, "New session");
  assert.deepEqual(site.names(), []);
});

scene("/resume joins a session that another tab has open", async (site) => {
  const first = await site.session("alpha");
  const second = await site.tab();
  await send(second, "/resume alpha");
  await isAt(second, "alpha");
  await send(second, "from the second tab");
  await sees(first, "from the second tab");
  assert.deepEqual(site.names(), ["alpha"]);
});

scene("an address with a name opens that session", async (site) => {
  site.run("exec", "--session", "old one", "remember me");
  const page = await site.tab("#name=old+one");
  await page.locator(".user", { hasText: "remember me" }).waitFor();
  assert.match(page.url(), /#id=\w+$/);
});

scene("an unknown name is stored only with the first prompt", async (site) => {
  const page = await site.tab("#name=fresh");
  await sees(page, "No session is called fresh.");
  assert.deepEqual(site.names(), []);
  await send(page, "hello");
  await isAt(page, "fresh");
});

scene("a session that another elpis holds can be tried again, and keeps what was typed", async (site) => {
  const holder = await site.session("alpha");
  await site.serve();
  const page = await site.load(new URL(holder.url()).hash);
  await dialogWith(page, "alpha is open in another elpis");
  await send(page, "keep this");
  await sees(page, "next turn: keep this");
  await button(page, "cancel").click();
  await sees(page, "Close it there and try again");
  await composerHolds(page, "keep this");
  await picture(page, "held");
  await button(page, "Try again").click();
  await button(page, "fork it").click();
  await isAt(page, "alpha-2");
});

scene("the page says that the server has stopped, and then that it was restarted", async (site) => {
  const page = await site.session("alpha");
  await site.stopServers();
  await sees(page, "elpis ui does not answer.");
  await send(page, "keep this");
  await sees(page, "That was not sent");
  await composerHolds(page, "keep this");
  await site.serve("--port", new URL(page.url()).port);
  await sees(page, "elpis ui was restarted");
});
