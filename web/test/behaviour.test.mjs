// The Go behaviour suite, lockstest.Run, on the local fallback in each engine, at an origin with no arbiter.
// `make test-wasm` runs it on every back end, but only in Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { buildGo, engines, freePort, openTab, root, startSite } from "./harness/index.mjs";
import { sh } from "./install/steps.mjs";

let site;
before(async () => {
  const glue = readFileSync(join(await sh(root, "go env GOROOT"), "lib/wasm/wasm_exec.js"));
  const tests = readFileSync(await buildGo("./locks/browser", { wasm: true, tests: true }));
  site = await startSite(await freePort(), {
    "/": { body: '<script src="/wasm_exec.js"></script>' },
    "/wasm_exec.js": { type: "text/javascript", body: glue },
    "/tests.wasm": { type: "application/wasm", body: tests },
  });
});
after(() => site?.close());

/** Runs in the page, and gives what the test binary printed. */
async function runGoTests(...flags) {
  const lines = [];
  console.log = (line) => lines.push(line);
  const go = Object.assign(new Go(), { argv: ["tests", ...flags] });
  const { instance } = await WebAssembly.instantiateStreaming(fetch("/tests.wasm"), go.importObject);
  await go.run(instance);
  return lines.join("\n");
}

for (const [engine, launch] of Object.entries(engines)) {
  test(`the behaviour suite passes on the local fallback in ${engine}`, async (t) => {
    const browser = await launch();
    t.after(() => browser.close());
    const tab = await openTab(browser, site.local);
    const output = await tab.evaluate(runGoTests, "-test.v", "-test.run=^TestBehaviour$/^local$");
    assert.match(output, /^PASS$/m, output);
    assert.ok(output.split("--- PASS: TestBehaviour/local/").length > 20, output);
  });
}
