import { execFile, spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { waitFor } from "./wait.mjs";

export const root = fileURLToPath(new URL("../../../", import.meta.url));

const children = new Set();
const folders = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** A folder that is removed when this process ends. */
export function tempDir() {
  folders.push(mkdtempSync(join(tmpdir(), "tabonce-")));
  return folders.at(-1);
}

/**
 * A free port that no other test will get, from below the range that the system hands out. So it stays free
 * while a server restarts, and a new site never has the origin, and with it the storage, of an earlier one.
 */
export async function freePort() {
  const port = 12_000 + Math.floor(Math.random() * 18_000);
  // The UDP port of the same number stays bound until this process ends, as a reservation that all processes see.
  const reservation = createSocket("udp4").bind(port, "127.0.0.1").unref();
  const trial = createServer().listen(port, "127.0.0.1");
  const outcomes = await Promise.allSettled([once(reservation, "listening"), once(trial, "listening")]);
  await new Promise((closed) => trial.close(closed));
  return outcomes.every(({ status }) => status === "fulfilled") ? port : freePort();
}

/** Builds a package of this module or its tests, for the host or the browser, and returns the file. */
export async function buildGo(pkg, { wasm = false, tests = false } = {}) {
  const out = join(tempDir(), basename(pkg) + (wasm ? ".wasm" : ""));
  const env = wasm ? { ...process.env, GOOS: "js", GOARCH: "wasm" } : process.env;
  const verb = tests ? ["test", "-c", "-vet=off"] : ["build"];
  await promisify(execFile)("go", [...verb, ...(wasm ? ["-trimpath"] : []), "-o", out, pkg], { cwd: root, env });
  return out;
}

/** Starts a program that ends with this process at the latest. */
export function spawnChild(command, args, options) {
  const child = spawn(command, args, options);
  children.add(child);
  return child.on("exit", () => children.delete(child));
}

/** Starts a server and waits until `url` answers. It can be stopped and started again. */
export async function startProcess(command, args, { url, timeout, ...options }) {
  let child;
  const server = {
    output: "",
    get pid() {
      return child.pid;
    },
    async start() {
      child = spawnChild(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (server.output += text));
      await once(child, "spawn");
      const answers = () => {
        if (child.exitCode !== null) throw new Error(`${command} exited: ${server.output}`);
        return fetch(url).then(
          (response) => response.body?.cancel().then(() => response.ok),
          () => false,
        );
      };
      await waitFor(`${url} to answer`, answers, timeout);
    },
    /** Resolves to the exit code, or to null if the signal ended it. */
    async stop(signal = "SIGTERM") {
      if (child.exitCode === null && child.signalCode === null) {
        child.kill(signal);
        await once(child, "exit");
      }
      return child.exitCode;
    },
    kill: () => server.stop("SIGKILL"),
  };
  await server.start();
  return server;
}
