// @ts-check
// From the driver's order to end the holder, until the waiter's callback runs.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { launchFirefox, sleep } from "../../web/test/harness/index.mjs";
import { interleave } from "../figures.mjs";
import { distant, near, newName, now, staged } from "../stage.mjs";

/** @import {Page} from "puppeteer-core" */
/** @import {Row} from "../figures.mjs" */
/** @import {Entrant, Stage} from "../stage.mjs" */

/** A native lock in the back/forward cache strands its waiter, which then counts as never running. */
const patience = 5000;

const rounds = 3;

/**
 * `period` is that of a timer on which a peer looks for its leader. The rounds are spread over it.
 * @type {Record<string, {limit: number, lead?: number, period?: number, end: (holder: Page) => Promise<unknown>}>}
 */
const endings = {
  close: { limit: 100, lead: 2, end: (holder) => holder.close() },
  reload: { limit: 100, end: (holder) => holder.reload() },
  navigation: { limit: 100, lead: 2, end: (holder) => holder.goto(`${holder.url()}?elsewhere`) },
  crash: {
    limit: 100,
    lead: 2,
    period: 3000,
    async end(holder) {
      const crashed = new Promise((resolve) => holder.once("error", resolve));
      (await holder.createCDPSession()).send("Page.crash").catch(() => {}); // it never answers
      await crashed;
    },
  },
};

/** @type {(stage: Stage, entrant: Entrant, prepare: (holder: Page) => Promise<() => unknown>, delay: number) => Promise<number>} */
async function timeFailover(stage, entrant, prepare, delay) {
  const [name, [holder, waiter]] = [newName(), await stage.openLockers(entrant, 2)];
  const end = await prepare(holder.page);
  await holder.call("timeToGrant", name);
  await waiter.call("ask", name);
  const toQueue = 300 + 4 * (entrant.roundTrip ?? 0);
  await sleep(Math.max(toQueue, delay));
  const began = now();
  await end();
  const taken = ((await waiter.call("grantTime", patience)) ?? Infinity) - began;
  if (taken < 0) throw new Error(`${entrant.contender} let the waiter in beside the holder`);
  await Promise.all([holder, waiter].map(({ page }) => page.isClosed() || page.close().catch(() => {})));
  return taken;
}

export const failover = staged(async (stage) => {
  const entrants = { ...near("tabonce", "local", "native", "broadcast-channel"), ...distant };
  /** @type {Row[]} */
  const rows = [];
  for (const [what, { limit, lead, period = 0, end }] of Object.entries(endings)) {
    const times = await interleave(entrants, { rounds, warmUp: false }, (entrant, round) =>
      timeFailover(stage, entrant, async (holder) => () => end(holder), (period * (round + 0.5)) / rounds),
    );
    /** @type {(peer: string) => Omit<Row, "what">} */
    const beside = (peer) => ({ unit: "ms", ours: times.tabonce, peer: [peer, times[peer]] });
    rows.push(
      { what: `${what}, loopback`, ...beside("native"), limit },
      { what: `${what}, loopback`, ...beside("broadcast-channel"), lead },
      { what: `${what}, local fallback`, ...beside("broadcast-channel"), ours: times.local, lead: lead && 10 },
      ...Object.keys(distant).map((at) => ({
        what: `${what}, ${at}`,
        ...beside("broadcast-channel"),
        ours: times[at],
      })),
    );
  }
  return rows;
});

/**
 * Firefox's driver cannot crash a tab. This finds its process, as the one that works hardest while the page spins.
 * @param {Page} holder
 */
async function processOf(holder) {
  const group = `${holder.browser().process()?.pid}`;
  const pids = execFileSync("pgrep", ["-g", group, "-f", "contentproc.* tab$"], { encoding: "utf8" })
    .trim()
    .split("\n");
  const ticks = () =>
    pids.map((pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, "utf8").split(" ")[0]));
  const before = ticks();
  await holder.evaluate("for (const end = Date.now() + 500; Date.now() < end; );");
  const worked = ticks().map((after, i) => after - before[i]);
  return Number(pids[worked.indexOf(Math.max(...worked))]);
}

/** @type {Record<string, (holder: Page) => Promise<() => unknown>>} */
const firefoxEndings = {
  close: async (holder) => () => holder.close(),
  async crash(holder) {
    const pid = await processOf(holder);
    return () => process.kill(pid, "SIGKILL");
  },
};

export const firefoxFailover = staged(async (stage) => {
  /** @type {Row[]} */
  const rows = [];
  for (const [what, prepare] of Object.entries(firefoxEndings)) {
    const times = await interleave(near("tabonce", "local", "native"), { rounds: 5, warmUp: false }, (entrant) =>
      timeFailover(stage, entrant, prepare, 0),
    );
    for (const [name, ours] of Object.entries({ arbiter: times.tabonce, "local fallback": times.local })) {
      rows.push({ what: `${what}, ${name}`, unit: "ms", ours, peer: ["native", times.native], limit: 100 });
    }
  }
  return rows;
}, launchFirefox);
