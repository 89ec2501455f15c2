import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

/** The Chromium on the path, with nothing of its own to fetch. */
export const launch = () =>
  chromium.launch({
    executablePath: execSync("command -v chromium || command -v chromium-browser").toString().trim(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
