// Approvals, panels, trust and the first run.

import assert from "node:assert/strict";
import { button, dialogWith, edit, isIdle, picture, scene, sees, send, shell } from "./scene.js";

const FIX = edit("calc.py", "a - b", "a + b");

/** Runs the script as soon as a dialog shows the text. @param {import("playwright-core").Page} page @param {string} text @param {string} script */
const atOnce = (page, text, script) =>
  page.evaluate(`{
    const dialog = document.getElementById("dialog");
    new MutationObserver((_, observer) => {
      if (!dialog.textContent.includes(${JSON.stringify(text)})) return;
      observer.disconnect();
      ${script}
    }).observe(dialog, { childList: true });
  }`);

scene("a new approval takes no click and no key at once", async (site) => {
  site.play(FIX, shell("touch ran"));
  const page = await site.tab();
  await atOnce(page, "touch ran", `
    for (const button of dialog.querySelectorAll("button")) button.click();
    dialog.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));`);
  await send(page, "go");
  await button(page, "approve").dblclick();
  await dialogWith(page, "touch ran");
  await button(page, "reject, say why").click();
  await page.keyboard.press("Enter");
  await sees(page, "Done.");
  assert.ok(!site.exists("ran"));
});

scene("the second click of a slow double click answers nothing", async (site) => {
  site.play(shell("touch ran"));
  const page = await site.tab();
  await send(page, "go");
  await button(page, "approve").click({ trial: true });
  await button(page, "approve").dispatchEvent("click", { detail: 2 });
  await button(page, "reject, say why").click();
  await page.keyboard.press("Enter");
  await sees(page, "Done.");
  assert.ok(!site.exists("ran"));
});

scene("one Tab leads from the composer to approve", async (site) => {
  site.play(FIX);
  const page = await site.tab();
  await send(page, "go");
  await button(page, "approve").click({ trial: true });
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await sees(page, "Done.");
  assert.match(site.read("calc.py"), /a \+ b/);
});

scene("Esc in a rejection's reason goes back to the choices", async (site) => {
  site.play(FIX);
  const page = await site.tab();
  await send(page, "go");
  await button(page, "reject, say why").click();
  await page.keyboard.press("Escape");
  await button(page, "approve").click();
  await sees(page, "Done.");
});

scene("a command is approved as edited", async (site) => {
  site.play(shell("touch first"));
  const page = await site.tab();
  await send(page, "go");
  await button(page, "More").click();
  await button(page, "edit").click();
  await page.getByRole("textbox", { name: "edit" }).fill("touch second");
  await button(page, "Approve as edited").click();
  await sees(page, "Done.");
  assert.deepEqual([site.exists("first"), site.exists("second")], [false, true]);
});

scene("a panel opens over an approval, which then comes back", async (site) => {
  site.play(FIX);
  const page = await site.tab();
  await send(page, "go");
  await button(page, "approve").waitFor();
  await button(page, "Context").click();
  await page.getByRole("img", { name: "Tokens by step" }).waitFor();
  await page.keyboard.press("Escape");
  await button(page, "approve").click();
  await sees(page, "Done.");
});

scene("Stop ends a turn that goes on behind a panel", async (site) => {
  site.play({ text: "Half an answer", hangs: true });
  const page = await site.tab();
  await send(page, "go");
  await sees(page, "Half an answer");
  await button(page, "Context").click();
  await page.getByRole("dialog").waitFor();
  await button(page, "Stop").click();
  await isIdle(page);
  await page.getByRole("dialog").waitFor({ state: "hidden" });
});

scene("the chart marks a prune and a checkpoint", async (site) => {
  site.write("long.txt", "a line of some length\n".repeat(400));
  site.play({ calls: [["read_file", { path: "long.txt" }]] });
  const page = await site.session("alpha");
  /** @param {string} text */
  const turn = async (text) => {
    site.play({ text: `After ${text}.` });
    await send(page, text);
    await sees(page, `After ${text}.`);
    await isIdle(page);
  };
  await button(page, "Context").click();
  await page.getByRole("radio", { name: /long\.txt/ }).first().check();
  await button(page, "drop").click();
  await page.getByRole("radio", { name: /long\.txt.*receipt/ }).waitFor();
  await turn("a prune");
  site.play({ text: "The user said little." });
  await send(page, "/compact");
  await page.locator(".aside", { hasText: /checkpoint/i }).waitFor();
  await turn("a checkpoint");
  await button(page, "Context").click();
  await page.locator("svg text").first().waitFor();
  assert.deepEqual((await page.locator("svg text").allTextContents()).map((mark) => mark[0]), ["▼", "◆"]);
  await picture(page, "chart");
});

scene("the first run sets up a model, for later sessions too", async (site) => {
  const address = site.env.CHAT_BASE_URL ?? "";
  for (const name of ["CHAT_MODEL", "CHAT_BASE_URL", "CHAT_API_KEY"]) delete site.env[name];
  const page = await site.load();
  await dialogWith(page, "Where is your model?");
  await picture(page, "setup");
  await send(page, "hello");
  await sees(page, "next turn: hello");
  site.play({ text: "A probe." }, { text: "Hello to you." });
  await page.getByRole("radio", { name: "Another server" }).check();
  await button(page, "use").click();
  for (const [field, text] of [["URL", address], ["Key, if it needs one", "typed-key-123"], ["Name", "scripted"]]) {
    await page.getByPlaceholder(field, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  }
  await sees(page, "Hello to you.");
  assert.doesNotMatch(await page.content(), /typed-key-123/);
  await site.session("beta");
});

for (const [choice, model] of [["yes, use it", "projects-own"], ["no, ignore it", "users-own"]]) {
  scene(`a project's settings wait for an answer: ${choice}`, async (site) => {
    site.write("../elpis/.env", "CHAT_MODEL=users-own\n");
    site.write(".env", "CHAT_MODEL=projects-own\n");
    delete site.env.CHAT_MODEL;
    const page = await site.load();
    await dialogWith(page, "CHAT_MODEL=projects-own");
    await picture(page, "trust");
    await button(page, choice).click();
    await page.locator("#model", { hasText: model }).waitFor();
    const later = await site.tab();
    assert.equal(await later.locator("#model").innerText(), model);
  });
}
