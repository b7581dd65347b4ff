// @ts-check
// What a page pays before its first lock.

import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import { build } from "esbuild";
import { root, startProxy, startServer, tempDir } from "../../test/harness/index.mjs";
import { interleave } from "../figures.mjs";
import { each, newName, staged } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */

/** The kB of a Go program that does nothing but use syscall/js, safejs and go-indexeddb. */
const wasmFloor = 636;

/** Each visit is to a new site, so nothing is cached, compiled or stored. */
export const cold = staged(async (stage) => {
  const delays = { loopback: 0, "20 ms away": 10, "100 ms away": 50 };
  const proxies = await each(delays, async (delay) => (delay ? startProxy(stage.server.port, { delay }) : undefined));
  const times = await interleave(proxies, { rounds: 7 }, async (proxy) => {
    const page = await stage.browser.newPage();
    await page.goto(`http://${newName()}.test:${(proxy ?? stage.server).port}/cold.html`);
    const first = Number(await page.evaluate("firstLock"));
    const next = proxy ? 0 : Number(await page.evaluate("nextLocks(20)"));
    await page.close();
    return { first, next };
  });
  for (const proxy of Object.values(proxies)) proxy?.close();
  return [
    ...Object.entries(times).map(([where, visits]) => {
      const ours = visits.map(({ first }) => first);
      return { what: `first lock, ${where}`, unit: "ms", ours, limit: where === "loopback" ? 150 : undefined };
    }),
    { what: "each of the next 20 cycles, loopback", unit: "ms", ours: times.loopback.map(({ next }) => next) },
  ];
});

/** @param {string} url */
async function download(url) {
  // Unlike fetch, this gives the bytes as they were sent.
  const [response] = await once(http.get(url, { headers: { "Accept-Encoding": "br" } }), "response");
  if (response.headers["content-encoding"] !== "br") throw new Error(`${url} has no brotli; build without QUICK`);
  const sent = await buffer(response);
  return { text: brotliDecompressSync(sent).toString(), kB: sent.length / 1000 };
}

/** @param {string} name */
async function packageKB(name) {
  const stdin = { contents: `import * as all from "${name}"; globalThis.all = all;`, resolveDir: root };
  const { outputFiles } = await build({ stdin, bundle: true, minify: true, write: false });
  return brotliCompressSync(outputFiles[0].contents).length / 1000;
}

/** @returns {Promise<Row[]>} */
export async function size() {
  const server = await startServer({ pages: tempDir() });
  const folder = `http://127.0.0.1:${server.port}/tabonce/`;
  const loader = await download(`${folder}tabonce.js`);
  const named = (/** @type {RegExp} */ file) => download(folder + loader.text.match(file));
  const [runtime, wasm] = [await named(/runtime-\w+\.js/), await named(/tabonce-\w+\.wasm/)];
  await server.stop();
  /** @type {Row[]} */
  const rows = [
    { what: "loader", unit: "kB", ours: [loader.kB], limit: 3.9 },
    { what: "runtime", unit: "kB", ours: [runtime.kB] },
    { what: "WASM", unit: "kB", ours: [wasm.kB], limit: wasmFloor * 1.1 },
  ];
  for (const peer of ["idb-mutex", "navigator.locks", "browser-tabs-lock", "broadcast-channel"]) {
    const ours = [loader.kB + runtime.kB + wasm.kB];
    rows.push({ what: "all three", unit: "kB", ours, peer: [peer, [await packageKB(peer)]] });
  }
  return rows;
}
