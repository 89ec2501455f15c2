// The offer that follows a plan.

import assert from "node:assert/strict";
import { button, dialogWith, edit, scene, sees, send } from "./scene.js";

/** A tab that shows the offer. @param {import("./scene.js").Scene} site */
async function offered(site) {
  const page = await site.tab();
  await page.getByLabel("Mode", { exact: true }).selectOption("plan");
  await sees(page, "plan: only reads");
  site.play({ text: "1. Mend add." });
  await send(page, "plan it");
  await dialogWith(page, "Carry out this plan?");
  return page;
}

scene("a plan is carried out with edits accepted", async (site) => {
  const page = await offered(site);
  site.play(edit("calc.py", "a - b", "a + b"));
  await button(page, "yes, accept edits").click();
  await sees(page, "Done.");
  assert.match(site.read("calc.py"), /a \+ b/);
  assert.equal(await page.locator("#mode").inputValue(), "auto");
});

scene("a plan is edited before it is carried out", async (site) => {
  const page = await offered(site);
  await button(page, "edit the plan").click();
  const field = page.getByRole("textbox", { name: "edit the plan" });
  assert.equal(await field.inputValue(), "1. Mend add.");
  await field.fill("1. Mend sub.");
  await button(page, "Save").click();
  await button(page, "yes, ask for each change").click();
  await page.locator(".user", { hasText: "1. Mend sub." }).waitFor();
});

scene("the next prompt goes on planning", async (site) => {
  const page = await offered(site);
  site.play({ text: "Test it too.", hangs: true });
  await send(page, "and tests?");
  await sees(page, "Test it too.");
  assert.equal(await page.getByRole("dialog").count(), 0);
  assert.equal(await page.locator("#mode").inputValue(), "plan");
});
