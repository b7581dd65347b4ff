// The overlay of tools/tinygo, with Go itself as the reference. No browser is involved.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { buildGo, root, tempDir } from "../harness/index.mjs";
import { sh } from "../install/steps.mjs";

const probe = "./web/test/small/probe";

async function reportOf(go, file) {
  const { instance } = await WebAssembly.instantiate(readFileSync(file), go.importObject);
  return new Promise((resolve, reject) => {
    globalThis.report = resolve;
    go.run(instance).catch(reject);
  }).finally(() => go._scheduledTimeouts.forEach(clearTimeout));
}

test("a program does the same under both compilers", async () => {
  await import(join(await sh(root, "go env GOROOT"), "lib/wasm/wasm_exec.js"));
  const expected = await reportOf(new Go(), await buildGo(probe, { wasm: true }));

  const [wasm, glue] = ["probe.wasm", "glue.mjs"].map((name) => join(tempDir(), name));
  await sh(root, `bin/tools/tinygo -o "${wasm}" ${probe}`);
  await build({ entryPoints: [join(root, "web/src/runtime/tinygo.ts")], bundle: true, format: "esm", outfile: glue });
  assert.deepEqual(await reportOf((await import(glue)).tinyGo(Reflect), wasm), expected);
  assert.equal(expected.heap, 0);
});
