// @ts-check
// From the driver's order to end the holder, until the waiter's callback runs.

import { sleep } from "../../test/harness/index.mjs";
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
    limit: 1250,
    lead: 2,
    period: 3000,
    async end(holder) {
      const crashed = new Promise((resolve) => holder.once("error", resolve));
      (await holder.createCDPSession()).send("Page.crash").catch(() => {}); // it never answers
      await crashed;
    },
  },
};

/** @type {(stage: Stage, entrant: Entrant, end: (holder: Page) => Promise<unknown>, delay: number) => Promise<number>} */
async function timeFailover(stage, entrant, end, delay) {
  const [name, [holder, waiter]] = [newName(), await stage.openLockers(entrant, 2)];
  await holder.call("timeToGrant", name);
  await waiter.call("ask", name);
  const toQueue = 300 + 4 * (entrant.roundTrip ?? 0);
  await sleep(Math.max(toQueue, delay));
  const began = now();
  await end(holder.page);
  const taken = ((await waiter.call("grantTime", patience)) ?? Infinity) - began;
  if (taken < 0) throw new Error(`${entrant.contender} let the waiter in beside the holder`);
  await Promise.all([holder, waiter].map(({ page }) => page.isClosed() || page.close()));
  return taken;
}

export const failover = staged(async (stage) => {
  const entrants = { ...near("tabonce", "native", "broadcast-channel"), ...distant };
  /** @type {Row[]} */
  const rows = [];
  for (const [what, { limit, lead, period = 0, end }] of Object.entries(endings)) {
    const times = await interleave(entrants, { rounds, warmUp: false }, (entrant, round) =>
      timeFailover(stage, entrant, end, (period * (round + 0.5)) / rounds),
    );
    /** @type {(peer: string) => Omit<Row, "what">} */
    const beside = (peer) => ({ unit: "ms", ours: times.tabonce, peer: [peer, times[peer]] });
    rows.push(
      { what: `${what}, loopback`, ...beside("native"), limit },
      { what: `${what}, loopback`, ...beside("broadcast-channel"), lead },
      ...Object.keys(distant).map((at) => ({
        what: `${what}, ${at}`,
        ...beside("broadcast-channel"),
        ours: times[at],
      })),
    );
  }
  return rows;
});
