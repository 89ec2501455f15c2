// Every screen fits at desktop width and at 400 px, in each language.
// With ELPIS_TEST_PICTURES set to a folder, each is also pictured there, light and dark.

import assert from "node:assert/strict";
import { edit, isIdle, picture, pictures, read, scene, send, shell } from "./scene.js";

/** @typedef {import("./scene.js").Page} Page */

const LONG_PATH = "services/billing/invoices/quarterly_summary.py";
const MUST_FIT = "body, header, #controls, #scroller, footer, #status, #dialog, .details, .rows, .files, .pane, .actions button";

/** @param {Page} page @param {string} name */
async function check(page, name) {
  if (pictures) await page.locator("#dialog [aria-disabled=true]").first().waitFor({ state: "detached" });
  for (const width of [400, 1150]) {
    await page.setViewportSize({ width, height: 760 });
    const tooWide = await page.locator(MUST_FIT).evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.id || one.className || one.tagName));
    assert.deepEqual(tooWide, [], `${name} at ${width}`);
    assert.equal(await page.evaluate("document.documentElement.scrollHeight"), 760, `${name} at ${width}`);
    for (const colorScheme of pictures ? ["light", "dark"] : []) {
      await page.emulateMedia({ colorScheme });
      await picture(page, `${name}-${width}-${colorScheme}`);
    }
  }
}

/** Opens a panel, checks it and closes it. @param {Page} page @param {string} command @param {string} name */
async function checkPanel(page, command, name) {
  await send(page, command);
  await page.getByRole("dialog").waitFor();
  await check(page, name);
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  await isIdle(page);
}

for (const language of ["en", "zh"]) {
  scene(`the screens of a task, in ${language}`, async (site) => {
    Object.assign(site.env, { LANG: language, CHAT_PRICE: "3,0.3,15" });
    site.write("test_calc.sh", "seq -f 'ok %g' 8; grep -q 'a + b' calc.py || { echo 'FAILED test_add - assert -1 == 3'; exit 1; }\n");
    site.write(LONG_PATH, `total = 0\n${"count += 1\n".repeat(20)}print(total)\n`);
    site.sh("git init -q -b main");
    await site.serve("--approve", "edits,commands", "--deny", "run_terminal_cmd(git push *)", "--ask", "run_terminal_cmd(rm *)");
    const page = await site.tab();
    await check(page, `${language}-welcome`);

    await page.locator("#mode").selectOption("plan");
    site.play({ reasoning: "The sign is wrong.", ...read("calc.py", LONG_PATH) }, { text: "## Plan\n\n1. Mend `add`.\n2. Run the tests." });
    await send(page, "fix the add test");
    await page.getByRole("dialog").waitFor();
    await check(page, `${language}-offer`);

    const steps = [{ text: "Mend add", status: "completed" }, { text: "Run the tests", status: "in_progress" }, { text: "Tidy up" }];
    site.play(shell("sh test_calc.sh | tail -20"), edit("calc.py", "a - b", "a + b"), { calls: [["update_plan", { goal: "Mend add", steps }]] }, shell("rm -f old.txt"));
    await page.locator("#dialog .primary").click();
    await page.locator("#dialog .command").waitFor();
    await check(page, `${language}-approval`);

    site.play(shell(`sed -i s/total/amount/ ${LONG_PATH}`), shell("git push origin main"), shell("sh test_calc.sh"), { text: "`add` subtracted. It adds now." });
    await page.locator("#dialog .primary").click();
    await page.locator(".verdict").waitFor();
    await isIdle(page);
    await check(page, `${language}-steps`);

    for (const name of ["diff", "context", "model", "undo", "permissions"]) await checkPanel(page, `/${name}`, `${language}-${name}`);

    const answer = "```python\ndef add(a, b):\n    return a + b  # mended\n```\n\n| Test | Result |\n|---|---|\n| add | passes |";
    const question = { question: "Shall sub be mended too?", options: [{ label: "Yes", description: "It has the same fault" }, { label: "No" }] };
    site.play({ text: answer, calls: [["ask_user", question]] }, { fails: 401, text: "The key has expired." });
    await send(page, "what else?");
    await page.getByRole("radio").first().waitFor();
    await check(page, `${language}-question`);
    await page.locator("#dialog .primary").click();
    await page.locator(".error").waitFor();
    await isIdle(page);
    await check(page, `${language}-error`);

    site.play(shell("echo building; sleep 600"));
    await send(page, "build it");
    await page.locator(".pending pre", { hasText: "building" }).waitFor();
    await send(page, "then lint");
    await page.locator("#waiting").waitFor();
    await page.locator("#prompt").fill("/re");
    await check(page, `${language}-working`);

    await page.setViewportSize({ width: 400, height: 760 });
    await page.locator("#menu").click();
    await page.locator(".session .icon").last().click();
    await check(page, `${language}-sidebar`);
  });

  scene(`the screens of a first run, in ${language}`, async (site) => {
    site.env.LANG = language;
    for (const name of ["CHAT_MODEL", "CHAT_BASE_URL", "CHAT_API_KEY"]) delete site.env[name];
    site.write(".env", "CHAT_MODEL=projects-own\n");
    const page = await site.load();
    await page.getByRole("dialog").waitFor();
    await check(page, `${language}-trust`);
    await page.locator("#dialog .actions button").nth(1).click();
    await page.getByRole("radio").first().waitFor();
    await check(page, `${language}-setup`);
    await site.stopServers();
    await page.locator("#trouble").waitFor();
    await check(page, `${language}-offline`);
  });
}
