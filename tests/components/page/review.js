// Looking through the changes, and taking one file back.

import assert from "node:assert/strict";
import { button, dialogWith, edit, scene, sees, send } from "./scene.js";

/** @typedef {import("./scene.js").Page} Page */

/** The review after two turns. The first changes two distant lines of a.txt, and the second calc.py. @param {import("./scene.js").Scene} site */
async function reviewing(site) {
  site.write("a.txt", `first\n${"middle\n".repeat(40)}last\n`);
  await site.serve("--approve", "edits");
  const page = await site.tab();
  await site.turn(page, edit("a.txt", "first", "<b>start"), edit("a.txt", "last", "end"));
  await site.turn(page, edit("calc.py", "a - b", "a + b"));
  await button(page, "Changes").click();
  await dialogWith(page, "Changes of this session");
  return page;
}

/** @param {Page} page */
const files = async (page) => (await page.locator(".files label").allTextContents()).join(", ");
/** @param {Page} page */
const addedLine = (page) => page.locator(".hunk[aria-current=true] .added > :last-child").innerText();

scene("the files are listed with their counts, and a click shows one", async (site) => {
  const page = await reviewing(site);
  assert.equal(await files(page), "a.txt+2 −2, calc.py+1 −1");
  await page.getByRole("radio", { name: "calc.py" }).check();
  assert.deepEqual(await page.locator(".pane .path > :first-child").allInnerTexts(), ["calc.py"]);
});

scene("keys and buttons jump between hunks and files, and stop at the ends", async (site) => {
  const page = await reviewing(site);
  const [start, end, sum] = ["<b>start", "end", "    return a + b"];
  for (const [key, line] of [["p", start], ["n", end], ["n", sum], ["n", sum], ["p", end], ["ArrowRight", sum], ["ArrowLeft", start]]) {
    await page.keyboard.press(key);
    assert.equal(await addedLine(page), line, key);
  }
  await button(page, "Next hunk").dblclick();
  assert.equal(await addedLine(page), sum);
});

scene("t switches to the last turn, and a button back", async (site) => {
  const page = await reviewing(site);
  await page.keyboard.press("t");
  await dialogWith(page, "Changes of the last turn");
  assert.equal(await files(page), "calc.py+1 −1");
  await button(page, "whole session").click();
  await page.getByRole("radio", { name: "a.txt" }).waitFor();
});

scene("one file is reverted after a preview, and the review comes back", async (site) => {
  const page = await reviewing(site);
  await page.keyboard.press("ArrowRight");
  await button(page, "revert file").click();
  await dialogWith(page, "Revert calc.py?");
  assert.match(site.read("calc.py"), /a \+ b/);
  await page.locator("#dialog .primary").click();
  await dialogWith(page, "Changes of this session");
  assert.equal(await files(page), "a.txt+2 −2");
  assert.match(site.read("calc.py"), /a - b/);
  assert.match(site.read("a.txt"), /start/);
});

scene("Esc gives the conversation back, at its end", async (site) => {
  const page = await reviewing(site);
  await page.setViewportSize({ width: 800, height: 500 });
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  assert.ok(await page.locator("#scroller").evaluate((all) => all.scrollTop > 0 && all.scrollHeight - all.scrollTop - all.clientHeight < 2));
});

scene("a prompt that is typed beside the review presses none of its keys", async (site) => {
  const page = await reviewing(site);
  await page.locator("#prompt").pressSequentially("try");
  assert.equal(await page.locator("#prompt").inputValue(), "try");
  site.play({ text: "It arrived." });
  await send(page, "again");
  await sees(page, "It arrived.");
});
