// What the cases share: one Chromium, and for each case a workspace, a home and an `elpis ui` of its own.
// Usage, from tests/it/browser.rs: node CASES.js ELPIS [FOLDER_FOR_PICTURES]

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { launch } from "../chromium.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{text?: string, reasoning?: string, calls?: [string, object][], hangs?: boolean, fails?: number}} Step */

export const [elpis, pictures] = process.argv.slice(2);
const browser = await launch();
after(() => browser.close());
let stepsWritten = 0;

/** @param {string} command @returns {Step} */
export const shell = (command) => ({ calls: [["run_terminal_cmd", { command }]] });
/** @param {string} path @param {string} old @param {string} text @returns {Step} */
export const edit = (path, old, text) => ({ calls: [["edit_file", { path, old, new: text }]] });
/** @param {...string} paths @returns {Step} */
export const read = (...paths) => ({ calls: paths.map((path) => ["read_file", { path }]) });
/** @param {Page | import("playwright-core").Locator} within @param {string} name */
export const button = (within, name) => within.getByRole("button", { name, exact: true });
/** @param {Page} page @param {string | RegExp} text */
export const sees = (page, text) => page.getByText(text).first().waitFor();
/** @param {Page} page @param {string} text */
export const dialogWith = (page, text) => page.getByRole("dialog").getByText(text).first().waitFor();
/** @param {Page} page @param {string} name */
export const isAt = (page, name) => page.getByRole("heading", { name, exact: true, level: 1 }).waitFor();
/** @param {Page} page */
export const isIdle = (page) => page.locator("#stop").waitFor({ state: "hidden" });
/** The page's policy forbids polling a condition that is given as a string. @param {Page} page @param {string} text */
export const composerHolds = (page, text) => page.waitForFunction((text) => globalThis.document.getElementById("prompt").value === text, text);
/** @param {Page} page @param {string} name */
export const picture = (page, name) => pictures && page.screenshot({ path: `${pictures}/${name}.png` });

/** @param {Page} page @param {string} text */
export async function send(page, text) {
  await page.locator("#prompt").fill(text);
  await page.locator("#prompt").press("Enter");
}

export class Scene {
  root = fs.mkdtempSync(path.resolve("../case-"));
  work = path.join(this.root, "work");
  /** @type {NodeJS.ProcessEnv} */
  env = { ...process.env, ELPIS_HOME: path.join(this.root, "elpis") };
  /** @type {import("node:child_process").ChildProcess[]} */
  servers = [];
  address = "";

  /** @param {import("playwright-core").BrowserContext} context */
  constructor(context) {
    this.context = context;
    this.write("calc.py", "def add(a, b):\n    return a - b\n");
  }

  /** @param {string} name @param {string} text */
  write(name, text) {
    fs.mkdirSync(path.dirname(path.join(this.work, name)), { recursive: true });
    fs.writeFileSync(path.join(this.work, name), text);
  }

  /** @param {string} name */
  read = (name) => fs.readFileSync(path.join(this.work, name), "utf8");
  /** @param {string} name */
  exists = (name) => fs.existsSync(path.join(this.work, name));
  /** @param {...string} words */
  run = (...words) => execFileSync(elpis, words, { cwd: this.work, env: this.env, stdio: ["ignore", "pipe", "pipe"] }).toString();
  /** @param {string} script */
  sh = (script) => execFileSync("sh", ["-ec", script], { cwd: this.work, env: this.env });
  /** @returns {string[]} */
  names = () => JSON.parse(this.run("sessions", "list", "--json")).map((/** @type {{name: string}} */ session) => session.name);

  /** What the model answers next. After these it says "Done.". @param {...Step} steps */
  play(...steps) {
    for (const step of steps) fs.writeFileSync(`steps/${String(stepsWritten++).padStart(5, "0")}`, JSON.stringify(step));
  }

  /** Starts an `elpis ui`, on which tabs open from now on. @param {...string} flags */
  async serve(...flags) {
    const server = spawn(elpis, ["ui", "--no-open", ...flags], { cwd: this.work, env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    this.servers.push(server);
    [this.address] = await once(createInterface(server.stdout), "line");
  }

  async stopServers() {
    for (const server of this.servers.splice(0)) if (server.kill()) await once(server, "exit");
  }

  async load(hash = "") {
    if (!this.address) await this.serve();
    const page = await this.context.newPage();
    await page.goto(this.address + hash);
    return page;
  }

  /** A tab whose session has opened. */
  async tab(hash = "") {
    const page = await this.load(hash);
    await page.locator("#controls").waitFor();
    return page;
  }

  /** A whole turn of these steps. @param {Page} page @param {...Step} steps */
  async turn(page, ...steps) {
    const answers = page.locator("#transcript").getByText("Done.", { exact: true });
    const earlier = await answers.count();
    this.play(...steps);
    await send(page, "go");
    await answers.nth(earlier).waitFor();
    await isIdle(page);
  }

  /** A tab on a new session of this name, which has had one turn. @param {string} name */
  async session(name) {
    const page = await this.tab();
    await send(page, name);
    await sees(page, "Done.");
    await isIdle(page);
    await isAt(page, name);
    return page;
  }
}

/** One case. It fails too if a page has thrown an error. @param {string} name @param {(scene: Scene) => Promise<void>} steps */
export function scene(name, steps) {
  test(name, async () => {
    const context = await browser.newContext({ viewport: { width: 1150, height: 760 } });
    /** @type {Error[]} */
    const errors = [];
    context.on("weberror", (error) => errors.push(error.error()));
    const own = new Scene(context);
    try {
      await steps(own);
      assert.deepEqual(errors, []);
    } catch (error) {
      for (const page of context.pages()) console.log(await page.locator("body").innerText());
      throw error;
    } finally {
      await context.close();
      await own.stopServers();
      for (const file of fs.readdirSync("steps")) fs.rmSync(`steps/${file}`);
    }
  });
}
