// How the page responds on a long session. Usage: node page.js ADDRESS. Prints milliseconds as JSON.

import { launch } from "../tests/components/chromium.js";

const browser = await launch();
const page = await browser.newPage();
const timed = async (work) => {
  const start = performance.now();
  await work();
  await page.evaluate("new Promise(requestAnimationFrame)");
  return performance.now() - start;
};

const open = await timed(async () => {
  await page.goto(process.argv[2]);
  await page.locator("#status span").first().waitFor();
});
const keys = [];
for (const key of "how quickly does a key show up here") keys.push(await timed(() => page.keyboard.press(key)));
console.log(JSON.stringify({ open, key: keys.sort((a, b) => a - b)[keys.length >> 1] }));
await browser.close();
