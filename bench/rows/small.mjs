// @ts-check
// The small build on a slow phone, beside the same job by hand, and beside the build by Go.

import { readFileSync } from "node:fs";
import { built, launchChromium, openTab } from "../../web/test/harness/index.mjs";
import { interleave } from "../figures.mjs";
import { each, staged, startStage, warmUp } from "../stage.mjs";
import { helpers, sizes } from "./jobs.mjs";

/** @import {Browser} from "puppeteer-core" */
/** @import {Row} from "../figures.mjs" */
/** @import {Tab} from "../stage.mjs" */

const slowNetwork = { offline: false, latency: 150, downloadThroughput: 200_000, uploadThroughput: 94_000 };
const tabCount = 4;

/** @type {(browser: Browser, url: string) => Promise<number>} */
async function visitOnPhone(browser, url) {
  const tab = await openTab(browser);
  const session = await tab.createCDPSession();
  await session.send("Network.enable");
  await session.send("Network.emulateNetworkConditions", slowNetwork);
  await session.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  await tab.goto(url);
  const time = Number(await tab.evaluate("firstJobAt"));
  await tab.close();
  return time;
}

/**
 * The MB that the renderers have written to, for each tab that has run its job. It needs Linux.
 * @type {(browser: Browser, url: string) => Promise<number>}
 */
async function memoryPerTab(browser, url) {
  for (let i = 0; i < tabCount; i++) {
    const tab = await openTab(browser, url);
    await tab.evaluate("firstJobAt");
    await (await tab.createCDPSession()).send("HeapProfiler.collectGarbage");
  }
  const { processInfo } = await (await browser.target().createCDPSession()).send("SystemInfo.getProcessInfo");
  const kB = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => Number(readFileSync(`/proc/${id}/smaps_rollup`, "utf8").match(/^Pss_Anon: +(\d+)/m)?.[1]));
  return kB.reduce((sum, size) => sum + size) / 1000 / tabCount;
}

/**
 * @template T
 * @param {(browser: Browser) => Promise<T>} use
 */
async function inNewProfile(use) {
  const browser = await launchChromium({ throttle: false });
  return use(browser).finally(() => browser.close());
}

export const phone = staged(async ({ server }) => {
  const pages = { ours: `${server.secure}/first-tabonce.html`, theirs: `${server.secure}/first-byhand.html` };
  const visits = await interleave(pages, { rounds: 7, warmUp: false }, (url) =>
    inNewProfile(async (browser) => [await visitOnPhone(browser, url), await visitOnPhone(browser, url)]),
  );
  const memory = await interleave(pages, { rounds: 3, warmUp: false }, (url) =>
    inNewProfile((browser) => memoryPerTab(browser, url)),
  );
  /** @type {(what: string, visit: number, cost: number) => Row} */
  const row = (what, visit, cost) => {
    const [ours, theirs] = [visits.ours, visits.theirs].map((rounds) => rounds.map((times) => times[visit]));
    return { what, unit: "ms", ours, peer: ["by hand", theirs], cost };
  };
  const extra = memory.ours.map((size, round) => size - memory.theirs[round]);
  return [
    row("first job, cold", 0, 4),
    row("first job, from the cache", 1, 1.3),
    { what: "memory per tab, over by hand", unit: "MB", ours: extra, limit: 7 },
  ];
});

export async function builds() {
  const stages = { ours: await startStage(), theirs: await startStage(built("../standard/devserver")) };
  /** @type {Row[]} */
  const rows = [];
  /** @type {(what: string, tabs: Record<string, Tab>, time: (tab: Tab, span: number) => Promise<number>) => Promise<void>} */
  async function compare(what, tabs, time) {
    await each(tabs, (tab) => time(tab, rows.length < 2 ? warmUp : warmUp / 4));
    const { ours, theirs } = await interleave(tabs, { rounds: 9 }, (tab) => time(tab, 150));
    rows.push({ what, unit: "ms", ours, peer: ["Go", theirs], cost: 1 });
  }
  try {
    const lockers = await each(stages, async (stage) => (await stage.openLockers({ contender: "tabonce" }))[0]);
    await compare("cycle, on the arbiter", lockers, (tab, span) => tab.call("cycle", "cycle", span));
    const tabs = await each(stages, (stage) => stage.open({ contender: "native" }));
    await each(tabs, (tab) => tab.call("write", "JavaScript"));
    // The small values come after large ones too, which is when a slow collector would show.
    for (const { pattern, size } of helpers) {
      const what = [pattern, size].filter(Boolean).join(", ");
      await compare(what, tabs, (tab, span) => tab.call("timeJob", pattern, size ? sizes[size] : 0, span));
    }
    return rows;
  } finally {
    await each(stages, (stage) => stage.close());
  }
}
