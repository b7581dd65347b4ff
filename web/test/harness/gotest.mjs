// Runs `go test` with these arguments under GOOS=js, in Chromium, beside a real arbiter.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { root, tempDir } from "./processes.mjs";
import { startServer } from "./server.mjs";

const server = await startServer({ pages: tempDir(), args: ["-origins", "*"] });

// A WASM program's arguments and environment must fit in 8 KB, so it gets only these.
const variables = {
  PATH: process.env.PATH,
  HOME: process.env.HOME,
  TABONCE_TEST_ARBITER: `http://127.0.0.1:${server.port}/tabonce/ws`,
};
const runner = [
  "env",
  "-i",
  ...Object.entries(variables).map((pair) => pair.join("=")),
  join(root, "bin/tools/wasmbrowsertest"),
];

// An uncaught JavaScript exception can stop a test's own timer, but the go command then kills the runner.
const flags = ["-trimpath", "-count=1", "-timeout=2m", "-exec", runner.map((word) => `"${word}"`).join(" ")];
const env = { ...process.env, GOOS: "js", GOARCH: "wasm" };
const [code] = await once(spawn("go", ["test", ...flags, ...process.argv.slice(2)], { env, stdio: "inherit" }), "exit");
await server.stop();
process.exitCode = code ?? 1;
