// What the tests of installing and deploying share.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { launchChromium, openTab, root, startSite, waitFor } from "../harness/index.mjs";

export const example = (name) => join(root, "examples", name);

/** Runs a command line in a folder, and resolves to what it printed. */
export async function sh(cwd, line, env = {}) {
  const { stdout } = await promisify(execFile)("sh", ["-ec", line], { cwd, env: { ...process.env, ...env } }).catch(
    (error) => assert.fail(`${error.message}${error.stdout}`),
  );
  return stdout.trim();
}

/** Puts the package in a folder's node_modules, faster than npm would. Resolves to where it is. */
export async function installPackage(home) {
  const installed = join(home, "node_modules/tabonce");
  await sh(root, `go run -trimpath=false ./cmd/assets -quick -npm -o "${installed}/dist/npm"`);
  cpSync(join(root, "package.json"), join(installed, "package.json"));
  return installed;
}

/** The examples' /api/report. It counts its calls, and answers none until told to. */
export function reportAPI() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const api = {
    calls: 0,
    open,
    async route(_, response) {
      const number = ++api.calls;
      await opened;
      response.end(`report ${number}`);
    },
  };
  return api;
}

/** Opens an example's page in two tabs. One must wait while the other runs the job, and both must show its result. */
export async function assertRunsOnce(url, api, whileContending = () => {}) {
  const browser = await launchChromium({ throttle: false });
  try {
    const tabs = [await openTab(browser, url), await openTab(browser, url)];
    const until = (what, check) =>
      waitFor(what, check).catch((error) =>
        assert.fail([error.message, ...tabs.flatMap((tab) => tab.errors)].join("\n")),
      );
    await until("the job to start", () => api.calls > 0);
    assert.equal(await tabs[0].evaluate(() => tabonce.backend()), "server");
    await until("a tab to wait", () => tabs[0].evaluate(async () => (await navigator.locks.query()).pending.length));
    assert.deepEqual(
      tabs.flatMap((tab) => tab.errors),
      [],
    );
    await whileContending(tabs);

    api.open();
    for (const tab of tabs) {
      assert.equal(await until("the result", () => tab.$eval("output", (output) => output.textContent)), "report 1");
    }
    assert.equal(api.calls, 1);
  } finally {
    await browser.close();
  }
}

/** The same for a server that has the page but not the API. */
export async function assertServesAJobOnce(port, checkPath = () => {}) {
  const api = reportAPI();
  const site = await startSite(port, { "/api/report": api.route });
  try {
    await assertRunsOnce(site.insecure, api);
    for (const path of site.requests) checkPath(path);
  } finally {
    site.close();
  }
}
