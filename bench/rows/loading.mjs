// @ts-check
// What a page pays before its first lock.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import { build } from "esbuild";
import { buildGo, root, startProxy, startServer, tempDir } from "../../web/test/harness/index.mjs";
import { interleave } from "../figures.mjs";
import { each, newName, staged } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */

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

/**
 * Unlike fetch, this gives the bytes as they were sent.
 * @param {string} url
 */
async function download(url, encoding = "br") {
  const [response] = await once(http.get(url, { headers: { "Accept-Encoding": encoding } }), "response");
  if (response.headers["content-encoding"] !== encoding)
    throw new Error(`${url} has no ${encoding}; build without QUICK`);
  return buffer(response);
}

/** @param {Buffer} bytes */
const kB = (bytes) => bytes.length / 1000;

/** @param {string} name */
async function packageKB(name) {
  const stdin = { contents: `import * as all from "${name}"; globalThis.all = all;`, resolveDir: root };
  const { outputFiles } = await build({ stdin, bundle: true, minify: true, write: false });
  return kB(brotliCompressSync(outputFiles[0].contents));
}

/** @param {string} pkg */
const goKB = async (pkg) => kB(brotliCompressSync(readFileSync(await buildGo(pkg, { wasm: true }))));

/** @returns {Promise<Row[]>} */
export async function size() {
  const server = await startServer({ pages: tempDir() });
  const folder = `http://127.0.0.1:${server.port}/tabonce/`;
  const loader = await download(`${folder}tabonce.js`);
  const named = (/** @type {RegExp} */ file) => folder + brotliDecompressSync(loader).toString().match(file);
  const runtime = await download(named(/runtime-\w+\.js/));
  const module = await download(`${folder}tabonce.mjs`);
  const wasmURL = named(/tabonce-\w+\.wasm/);
  const [wasm, gzipped] = [await download(wasmURL), await download(wasmURL, "gzip")];
  await server.stop();
  /** @type {Row[]} */
  const rows = [
    { what: "all three", unit: "kB", ours: [kB(loader) + kB(runtime) + kB(wasm)], limit: 200 },
    { what: "loader", unit: "kB", ours: [kB(loader)], limit: 3.9 },
    { what: "the module, which has the loader and the runtime", unit: "kB", ours: [kB(module)] },
    { what: "runtime", unit: "kB", ours: [kB(runtime)] },
    { what: "WASM", unit: "kB", ours: [kB(wasm)] },
    { what: "WASM with gzip, as on plain HTTP", unit: "kB", ours: [kB(gzipped)] },
    { what: "WASM, uncompressed", unit: "kB", ours: [kB(brotliDecompressSync(wasm))] },
    {
      what: "added to a page in Go",
      unit: "kB",
      ours: [(await goKB("./examples/goapp/page")) - (await goKB("./bench/gobare"))],
    },
  ];
  for (const peer of ["idb-mutex", "navigator.locks", "browser-tabs-lock", "broadcast-channel"]) {
    rows.push({ what: "all three", unit: "kB", ours: rows[0].ours, peer: [peer, [await packageKB(peer)]] });
  }
  return rows;
}
