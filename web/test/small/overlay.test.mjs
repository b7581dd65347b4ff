// The overlay of tools/tinygo, with Go itself as the reference. No browser is involved.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { buildGo, root, tempDir } from "../harness/index.mjs";
import { sh } from "../install/steps.mjs";

const selftest = "./web/test/small/selftest";

async function reportOf(go, file) {
  const { instance } = await WebAssembly.instantiate(readFileSync(file), go.importObject);
  return new Promise((resolve, reject) => {
    globalThis.report = resolve;
    go.run(instance).catch(reject);
  }).finally(() => go._scheduledTimeouts.forEach(clearTimeout));
}

test("a program does the same under both compilers", async () => {
  await import(join(await sh(root, "go env GOROOT"), "lib/wasm/wasm_exec.js"));
  const { random: _, ...expected } = await reportOf(new Go(), await buildGo(selftest, { wasm: true }));

  const [wasm, glue] = ["selftest.wasm", "glue.mjs"].map((name) => join(tempDir(), name));
  await sh(root, `bin/tools/tinygo -o "${wasm}" ${selftest}`);
  await build({ entryPoints: [join(root, "web/src/runtime/tinygo.ts")], bundle: true, format: "esm", outfile: glue });
  const { tinyGo } = await import(glue);
  const { random, ...report } = await reportOf(tinyGo(Reflect), wasm);
  assert.deepEqual(report, expected);
  assert.equal(expected.heap, 0);

  // Ids are made of these numbers, so every bit must vary, and no two tabs may share one.
  const { random: others } = await reportOf(tinyGo(Reflect), wasm);
  const draws = [...random, ...others].map((hex) => BigInt(`0x${hex}`));
  const varying = draws.reduce((bits, draw) => bits | (draw ^ draws[0]), 0n);
  assert.equal(varying, 2n ** 64n - 1n);
  assert.equal(new Set(draws).size, draws.length);
});
