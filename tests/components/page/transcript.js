// What the conversation shows, also after a reload and on a narrow screen.

import assert from "node:assert/strict";
import { button, edit, isIdle, picture, read, scene, sees, send, shell } from "./scene.js";

const NARROW = { width: 400, height: 760 };

scene("reasoning is folded, while it streams and afterwards", async (site) => {
  site.play({ reasoning: "First I <b>ponder</b>.", text: "So far", hangs: true });
  const page = await site.tab();
  await send(page, "go");
  await sees(page, "So far");
  assert.ok(await page.getByText("First I <b>ponder</b>.").isHidden());
  await page.getByText("Thought").click();
  await sees(page, "First I <b>ponder</b>.");
  await button(page, "Stop").click();
  await isIdle(page);
  await page.reload();
  await page.getByText("Thought").click();
  await sees(page, "First I <b>ponder</b>.");
});

scene("the notice of a retry goes when the answer comes", async (site) => {
  site.play({ fails: 500, text: "a hiccup" }, { text: "Back again", hangs: true });
  const page = await site.tab();
  await send(page, "go");
  await sees(page, "Back again");
  assert.match(await page.locator("#activity").innerText(), /^Working/);
});

scene("the notice of a retry goes when the turn fails", async (site) => {
  site.play({ fails: 500, text: "a hiccup" }, { fails: 401, text: "no entry" });
  const page = await site.tab();
  await send(page, "go");
  await page.locator(".error").waitFor();
  await isIdle(page);
  assert.equal(await page.locator("#activity").innerText(), "");
});

scene("a reload keeps the output of a running command", async (site) => {
  await site.serve("--approve", "all");
  site.play(shell("echo $((6 * 7)) apples; sleep 600"));
  const page = await site.tab();
  await send(page, "go");
  await sees(page, "42 apples");
  await page.reload();
  await sees(page, "42 apples");
});

scene("two clicks on Show earlier show each item once", async (site) => {
  const calls = (/** @type {number} */ step) => Array.from({ length: 30 }, (_, at) => ["list_dir", { path: `${step}-${at}` }]);
  site.play(...Array.from({ length: 8 }, (_, step) => ({ text: `Step ${step}.`, calls: calls(step) })));
  site.run("exec", "--session", "long", "the very first prompt");
  const page = await site.tab("#name=long");
  await button(page, "Show earlier").waitFor();
  let answers = 0;
  const bothAnswered = page.waitForEvent("requestfinished", (request) => request.url().includes("/before/") && ++answers === 2);
  await page.evaluate(`for (const _ of "12") document.getElementById("older").click()`);
  await bothAnswered;
  await page.locator(".user").first().waitFor();
  assert.equal(await page.locator(".user").count(), 1);
  assert.equal(await page.locator(".tool").count(), 240);
});

scene("a wide table scrolls, and breaks no number", async (site) => {
  const row = (/** @type {string} */ cell) => `|${`${cell}|`.repeat(9)}\n`;
  site.play({ text: row("date") + row("-") + row("2026-12-30 1,234,567") });
  const page = await site.tab();
  await page.setViewportSize(NARROW);
  await send(page, "go");
  await page.locator("#transcript table").waitFor();
  const heights = await page.locator("#transcript tr").evaluateAll((rows) => rows.map((row) => row.clientHeight));
  assert.equal(heights[1], heights[0]);
  assert.equal(await page.evaluate(`document.getElementById("scroller").scrollWidth`), NARROW.width);
});

scene("at 400 px no name and no path is cut", async (site) => {
  const path = "services/billing/invoices/templates/quarterly_summary_for_customers.py";
  site.write(path, "old\n");
  await site.serve("--approve", "edits", "--session", "mend-the-quarterly-summary-for-all-our-customers");
  site.play(edit(path, "old", "new"));
  const page = await site.tab();
  await page.setViewportSize(NARROW);
  await send(page, "go");
  await sees(page, "Done.");
  await isIdle(page);
  await button(page, "Undo").click();
  await page.getByRole("checkbox").waitFor();
  await picture(page, "narrow-paths");
  const cut = await page.locator("h1, .tool code, .path, .rows span, main").evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent));
  assert.deepEqual(cut, []);
});

scene("at 400 px the menu closes by a tap beside it, by Esc and by any choice", async (site) => {
  const page = await site.session("alpha");
  await page.setViewportSize(NARROW);
  const ways = [() => page.mouse.click(390, 400), () => page.keyboard.press("Escape"), () => page.getByRole("link").click(), () => button(page, "New session").click()];
  for (const close of ways) {
    await button(page, "Sessions").click();
    await page.getByRole("link").waitFor();
    await close();
    await page.locator("nav").waitFor({ state: "hidden" });
  }
});

scene("the end of the conversation stays in view when the window narrows", async (site) => {
  const page = await site.tab();
  await site.turn(page, { text: "Many words. ".repeat(500), ...read("calc.py") });
  await page.setViewportSize(NARROW);
  await page.waitForFunction((all) => all.scrollHeight - all.scrollTop - all.clientHeight < 2, await page.locator("#scroller").elementHandle());
});
