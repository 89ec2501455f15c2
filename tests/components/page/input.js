// What the user sends arrives or comes back, with any number of tabs.

import assert from "node:assert/strict";
import { button, composerHolds, dialogWith, isAt, isIdle, scene, sees, send } from "./scene.js";

const HANGING = { text: "Going on and on", hangs: true };

scene("eight tabs all send and hear", async (site) => {
  const tabs = [];
  for (let count = 0; count < 8; count++) tabs.push(await site.tab());
  for (const page of tabs) {
    await send(page, "hello");
    await sees(page, "Done.");
  }
});

scene("a browser with no shared workers still works", async (site) => {
  await site.context.addInitScript("delete globalThis.SharedWorker");
  await site.session("alpha");
});

scene("a prompt closes the open panel, and is sent", async (site) => {
  const page = await site.session("alpha");
  await button(page, "Context").click();
  await page.getByRole("dialog").waitFor();
  site.play({ text: "It arrived." });
  await send(page, "next");
  await sees(page, "It arrived.");
  assert.equal(await page.getByRole("dialog").count(), 0);
});

scene("a prompt behind the user's own command is shown as waiting, and can be taken back", async (site) => {
  const page = await site.tab();
  await send(page, "!echo started; sleep 600");
  await sees(page, "started");
  await send(page, "later");
  await sees(page, "next turn: later");
  await button(page, "Take back").click();
  await composerHolds(page, "later");
});

scene("a prompt that is sent as the session changes goes to the new one", async (site) => {
  const page = await site.session("alpha");
  await page.locator("#prompt").fill("beta");
  await page.evaluate(`document.getElementById("new").click(); document.getElementById("composer").requestSubmit()`);
  await isAt(page, "beta");
});

scene("Stop gives waiting text back to the tab that sent it", async (site) => {
  const sender = await site.session("alpha");
  const other = await site.tab(new URL(sender.url()).hash);
  site.play(HANGING);
  await send(sender, "go");
  await sees(sender, HANGING.text);
  await send(sender, "mine");
  await sees(other, "next step: mine");
  await button(other, "Stop").click();
  await composerHolds(sender, "mine");
  await isIdle(other);
  assert.equal(await other.locator("#prompt").inputValue(), "");
});

scene("waiting text outlasts the tab that sent it", async (site) => {
  site.play(HANGING);
  const sender = await site.tab();
  await send(sender, "go");
  await sees(sender, HANGING.text);
  await send(sender, "mine");
  await sees(sender, "next step: mine");
  await sender.reload();
  await button(sender, "Stop").click();
  await composerHolds(sender, "mine");
});

scene("Esc stops the turn from outside the composer", async (site) => {
  site.play(HANGING);
  const page = await site.tab();
  await send(page, "go");
  await page.getByText(HANGING.text).click();
  await page.keyboard.press("Escape");
  await sees(page, "interrupted here");
});

scene("the header's panels open during a turn, which goes on", async (site) => {
  site.play(HANGING);
  const page = await site.tab();
  await send(page, "go");
  await sees(page, HANGING.text);
  await button(page, "Context").click();
  await dialogWith(page, "once this turn has ended");
  await button(page, "Model").click();
  await button(page, "use").click();
  await sees(page, "next turn: /model chat scripted");
  assert.ok(await button(page, "Undo").isDisabled());
  assert.equal(await page.getByText("interrupted here").count(), 0);
});
