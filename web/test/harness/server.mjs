import { resolve } from "node:path";
import { freePort, root, startProcess, tempDir } from "./processes.mjs";

/** The origins of a loopback port: one where browsers have native locks, and one where they have none. */
export const origins = (port) => ({ port, secure: `http://localhost:${port}`, insecure: `http://app.test:${port}` });

/** A program that `make build` made. */
export const built = (name) => resolve(root, process.env.BIN ?? "bin", name);

/**
 * Starts the devserver that `make build` made, with the demo or a folder of `pages`.
 * @param {{pages?: string, lease?: number, args?: string[], command?: string, timeout?: number}} [settings]
 */
export async function startServer({ pages, lease, args = [], command = built("devserver"), ...options } = {}) {
  const [port, tlsPort, data] = [await freePort(), await freePort(), tempDir()];
  const flags = ["-http", `127.0.0.1:${port}`, "-https", `127.0.0.1:${tlsPort}`, "-data", data, ...args];
  if (pages) flags.push("-static", pages);
  if (lease) flags.push("-lease", `${lease}ms`);
  const server = await startProcess(command, flags, { url: `http://127.0.0.1:${port}/healthz`, ...options });
  return Object.assign(server, origins(port), { https: `https://localhost:${tlsPort}`, data });
}

/** Starts the arbiter command that `make build` made. */
export async function startArbiter({ port, args = [], command = built("arbiter"), ...options } = {}) {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = ["-http", `127.0.0.1:${port}`, "-data", tempDir(), ...args];
  const server = await startProcess(command, flags, { url: `${url}/healthz`, ...options });
  return Object.assign(server, origins(port), { url });
}
