// A user's side of a task, in Chromium. Usage: node browser.js ADDRESS [FOLDER_FOR_PICTURES]

import assert from "node:assert/strict";
import { launch } from "./chromium.js";

const [address, pictures] = process.argv.slice(2);
const browser = await launch();
const context = await browser.newContext({ viewport: { width: 1150, height: 760 } });
const [requests, errors] = [[], []];
context.on("request", (request) => requests.push(request.url()));
context.on("weberror", (error) => errors.push(error.error()));
const picture = (page, name) => pictures && page.screenshot({ path: `${pictures}/${name}.png` });
const button = (page, name) => page.getByRole("button", { name, exact: true });

const page = await context.newPage();
await page.goto(address);
await page.getByText("scripted").waitFor();
await page.keyboard.type("fix the add test");
await page.keyboard.press("Enter");

// A reload in mid-stream, and another with an approval pending.
await page.getByText("w11").waitFor();
await page.reload();
await button(page, "approve").waitFor();
await page.reload();
await page.getByRole("dialog").getByText("return a + b").waitFor();
const words = (await page.locator("#scroller").innerText()).match(/\bw\d+\b/g);
assert.deepEqual(words, Array.from({ length: 60 }, (_, at) => `w${at + 1}`));
await picture(page, "approval");

// Two tabs agree, and the first answer wins.
const other = await context.newPage();
await other.goto(page.url());
// The second click of a double click comes as soon as the next dialog is there, and must do nothing.
await button(other, "approve").waitFor();
await other.evaluate(`new MutationObserver(() => {
  const dialog = document.getElementById("dialog");
  if (dialog.textContent.includes("touch ran")) dialog.querySelector(".actions .primary")?.click();
}).observe(document.getElementById("dialog"), { childList: true })`);
await button(other, "approve").click();
await page.getByRole("dialog").getByText("touch ran", { exact: true }).waitFor();
await button(page, "More").click();
await button(page, "run outside the sandbox").waitFor();
await button(page, "reject, say why").click();
await page.keyboard.type("not now");
await page.keyboard.press("Enter");
for (const tab of [page, other]) await tab.locator("#transcript pre .keyword").first().waitFor();
assert.equal(await other.getByRole("dialog").count(), 0);
await other.close();

// In an answer, a file name and a result, markup stays text.
await page.locator(".tool summary", { hasText: "<b>name.txt" }).click();
assert.equal(await page.getByText("<script>document.title='run'</script>").count(), 2);
assert.equal(await page.locator("main script, main img").count(), 0);
assert.doesNotMatch(await page.title(), /run/);

await page.locator("#prompt").fill("go on");
await page.keyboard.press("Enter");
await page.getByText("Going on and on").waitFor();
await page.keyboard.press("Escape");
await page.getByText("interrupted here").waitFor();

await page.emulateMedia({ colorScheme: "dark" });
await button(page, "Context").click();
await page.getByRole("img", { name: "Tokens by step" }).waitFor();
await picture(page, "context");
await page.keyboard.press("Escape");
await button(page, "中文").click();
await page.setViewportSize({ width: 380, height: 700 });
await button(page, "撤销").click();
await page.getByRole("dialog").getByText("return a - b").waitFor();
assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 380);
await picture(page, "narrow");

assert.deepEqual([errors, requests.filter((url) => !url.startsWith(address))], [[], []]);
await browser.close();
