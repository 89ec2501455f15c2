// What a step, a turn and the session say of themselves, with nothing unfolded.

import assert from "node:assert/strict";
import { button, edit, read, scene, sees, send, shell } from "./scene.js";

/** @param {import("./scene.js").Page} page @param {string} title */
const hasTitle = (page, title) => page.waitForFunction((title) => globalThis.document.title === title, title);

scene("a command shows its last lines and the part that failed, and opens into all of them", async (site) => {
  site.write("test.sh", "seq -f 'line %g' 20; echo '<b>wrong sum'; exit 1\n");
  await site.serve("--approve", "all");
  const page = await site.tab();
  await site.turn(page, shell("sh test.sh | cat"));
  const row = page.locator(".step.failed");
  assert.match(await row.innerText(), /✗[^]*sh test\.sh exited 1[^]*line 20\n<b>wrong sum$/);
  assert.doesNotMatch(await row.innerText(), /line 3\n/);
  await row.locator("summary").click();
  assert.deepEqual((await row.innerText()).match(/line (3|20)\n/g), ["line 3\n", "line 20\n"]);
});

scene("a command shows what it changed", async (site) => {
  await site.serve("--approve", "all");
  const page = await site.tab();
  await site.turn(page, shell("echo '# sums' >> calc.py; seq 2 > new.txt"));
  assert.match(await page.locator(".changes").innerText(), /2 files changed \+3 −0 · calc\.py, new\.txt/);
});

scene("the user's own command shows its output once, with no remark for the model", async (site) => {
  const page = await site.tab();
  await send(page, "!echo $((6 * 7)) apples");
  const text = await page.locator(".step.ok").innerText();
  assert.deepEqual(text.match(/42 apples|\[exit/g), ["42 apples"]);
});

scene("a refused call names the rule", async (site) => {
  await site.serve("--deny", "run_terminal_cmd(touch *)");
  const page = await site.tab();
  await site.turn(page, shell("touch ran"));
  assert.match(await page.locator(".step.failed small").innerText(), /rule.*run_terminal_cmd\(touch \*\)/);
});

scene("reads in a row share one, which opens, and a failed read keeps its own", async (site) => {
  site.write("a.txt", "an apple\n");
  site.write("b.txt", "a berry\n");
  const page = await site.tab();
  const grep = { calls: [["grep_search", { query: "apple" }]] };
  await site.turn(page, read("calc.py", "a.txt"), grep, read("missing.txt"), read("b.txt"));
  const rows = page.locator("#transcript > .step");
  const live = await rows.allInnerTexts();
  assert.equal(live.length, 3);
  assert.match(live[0], /calc\.py, a\.txt · grep apple \(1 found\)$/);
  await page.reload();
  await sees(page, "Done.");
  assert.deepEqual(await rows.allInnerTexts(), live);
  await page.locator(".reads > summary").click();
  await page.locator(".reads .tool summary", { hasText: "a.txt" }).click();
  await sees(page, "an apple");
});

scene("a run of reads goes on after a reload", async (site) => {
  site.write(".env.local", "COLOUR=green\n");
  const page = await site.tab();
  site.play(read("calc.py"), read(".env.local"));
  await send(page, "go");
  await button(page, "approve").waitFor();
  await page.reload();
  await button(page, "approve").click();
  await page.locator(".reads > summary", { hasText: "calc.py, .env.local" }).waitFor();
});

scene("the verdict has its mark, its time and its cost", async (site) => {
  site.env.CHAT_PRICE = "3,0.3,15";
  site.write("test_calc.sh", "grep -q 'a + b' calc.py\n");
  await site.serve("--approve", "all");
  const page = await site.tab();
  await site.turn(page, edit("calc.py", "a - b", "a * b"), shell("sh test_calc.sh"));
  assert.match(await page.locator(".verdict").innerText(), /^✗\s+calc\.py changed \+1 −1 · sh test_calc\.sh failed.*\s+[\d.]+ \w+.* · <?\$/);
  await site.turn(page, edit("calc.py", "a * b", "a + b"), shell("sh test_calc.sh"));
  assert.match(await page.locator(".verdict").last().innerText(), /^✓.*\s.*passed after the last change/);
});

scene("the status names the place, what asks, the jobs and how full the window is", async (site) => {
  site.sh("git init -q -b trunk");
  await site.serve("--approve", "all");
  const page = await site.tab();
  await site.turn(page, { calls: [["run_terminal_cmd", { command: "sleep 600", background: true }]] });
  await page.locator("#status", { hasText: /^work \(trunk\)edits and runs unasked.*1 job\d+% of \d+k/ }).waitFor();
});

scene("the title says when elpis waits and when it works", async (site) => {
  const page = await site.session("alpha");
  await hasTitle(page, "alpha · elpis");
  site.play(edit("calc.py", "a - b", "a + b"), { text: "On and on", hangs: true });
  await send(page, "go");
  await hasTitle(page, "! waiting for you · alpha · elpis");
  await button(page, "approve").click();
  await hasTitle(page, "* working · alpha · elpis");
});
