// @ts-check
// A server, a new Chromium profile, and tabs that take commands.

import { copyFileSync, cpSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { buildGo, launchChromium, root, startProxy, startServer, tempDir } from "../web/test/harness/index.mjs";

/** @import {Commands} from "./page/main" */
/** @import {Contender} from "./page/contenders" */
/** @typedef {Awaited<ReturnType<typeof startStage>>} Stage */
/** @typedef {Awaited<ReturnType<Stage["open"]>>} Tab */
/** @typedef {{contender: Contender, roundTrip?: number}} Entrant  The round trip is in ms. */

/** @type {Record<string, Entrant>} */
export const distant = {
  "20 ms away": { contender: "tabonce", roundTrip: 20 },
  "100 ms away": { contender: "tabonce", roundTrip: 100 },
};

/** @type {(...names: Contender[]) => Record<string, Entrant>} */
export const near = (...names) => Object.fromEntries(names.map((contender) => [contender, { contender }]));

/** How many ms of use it takes the browser to have optimised a tab's code, the WASM above all. */
export const warmUp = 2000;

/** The clock of page/clock.ts. */
export const now = () => performance.timeOrigin + performance.now();

let names = 0;
export const newName = () => `lock-${names++}`;

async function buildPages() {
  const [source, pages] = [join(root, "bench/page"), tempDir()];
  cpSync(source, pages, { recursive: true });
  await build({
    entryPoints: [join(source, "main.ts"), join(source, "first.ts")],
    bundle: true,
    outdir: pages,
    logLevel: "error",
  });
  copyFileSync(await buildGo("./bench/gotab", { wasm: true }), join(pages, "gotab.wasm"));
  return pages;
}

/** @type {Promise<string> | undefined} */
let pages;

/** Throttled timers would only slow the peers, which poll. */
const unthrottled = () => launchChromium({ throttle: false });

/** @param {string} [command]  The devserver, if not the usual one. */
export async function startStage(command, launch = unthrottled) {
  pages ??= buildPages();
  const server = await startServer({ pages: await pages, command });
  const browser = await launch();
  /** @type {Map<number, ReturnType<typeof startProxy>>} */
  const proxies = new Map();

  /** Each entrant has a site, and so storage, of its own. Only localhost has native locks. */
  async function originOf(/** @type {Entrant} */ { contender, roundTrip }) {
    if (contender === "native") return server.secure;
    if (!roundTrip) return `http://${contender.replace(/\W/, "-")}.test:${server.port}`;
    const proxy = proxies.get(roundTrip) ?? startProxy(server.port, { delay: roundTrip / 2 });
    proxies.set(roundTrip, proxy);
    return `http://away-${roundTrip}.test:${(await proxy).port}`;
  }

  async function open(/** @type {Entrant} */ entrant) {
    const page = await browser.newPage();
    await page.goto(await originOf(entrant));
    /** @type {<K extends keyof Commands>(command: K, ...args: Parameters<Commands[K]>) => Promise<Awaited<ReturnType<Commands[K]>>>} */
    const call = (command, ...args) =>
      page.evaluate((command, args) => Reflect.get(globalThis, "commands")[command](...args), command, args);
    return { page, call };
  }

  /** Opens tabs that have the entrant's lock loaded, and checks that no two share a renderer. */
  async function openLockers(/** @type {Entrant} */ entrant, count = 1) {
    const tabs = [];
    const renderers = new Set();
    for (let i = 0; i < count; i++) {
      const tab = await open(entrant);
      await tab.call("use", entrant.contender);
      const session = launch === unthrottled && (await tab.page.createCDPSession()); // only Chromium can be asked
      renderers.add(session ? (await session.send("Runtime.getIsolateId")).id : i);
      tabs.push(tab);
    }
    if (renderers.size < count) throw new Error(`${count} tabs share ${renderers.size} renderers`);
    return tabs;
  }

  async function close() {
    await browser.close();
    for (const proxy of proxies.values()) (await proxy).close();
    await server.stop();
  }

  return { server, browser, open, openLockers, close };
}

/**
 * Gives a measurement a stage of its own.
 * @template T
 * @param {(stage: Stage) => Promise<T>} measure
 */
export const staged =
  (measure, launch = unthrottled) =>
  async () => {
    const stage = await startStage(undefined, launch);
    try {
      return await measure(stage);
    } finally {
      await stage.close();
    }
  };

/**
 * Maps the values of an object, one at a time.
 * @template A, B
 * @param {Record<string, A>} object
 * @param {(value: A) => Promise<B>} change
 */
export async function each(object, change) {
  /** @type {Record<string, B>} */
  const changed = {};
  for (const [name, value] of Object.entries(object)) changed[name] = await change(value);
  return changed;
}
