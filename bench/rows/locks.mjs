// @ts-check
// The fallbacks from JavaScript, beside native locks and the other polyfills.

import { interleave, median } from "../figures.mjs";
import { distant, each, near, newName, now, staged, warmUp } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */
/** @import {Tab} from "../stage.mjs" */

const entrants = {
  ...near("tabonce", "local", "native", "bare socket", "idb-mutex", "navigator.locks", "browser-tabs-lock"),
  ...distant,
};

/**
 * A row for each peer on loopback, and for each distance beside the best polyfill.
 * @param {string} what
 * @param {string} unit
 * @param {Record<string, number[]>} figures
 * @param {Record<string, Partial<Row>>} targets  By peer.
 * @param {Partial<Row>} localTarget
 * @returns {Row[]}
 */
function besidePeers(what, unit, figures, targets, localTarget) {
  /** @type {(where: string, ours: number[], peer: string) => Row} */
  const row = (where, ours, peer) => ({ what: `${what}, ${where}`, unit, ours, peer: [peer, figures[peer]] });
  return [
    ...Object.entries(targets).map(([peer, target]) => ({ ...row("loopback", figures.tabonce, peer), ...target })),
    ...Object.keys(distant).flatMap((where) => (figures[where] ? row(where, figures[where], "idb-mutex") : [])),
    { ...row("local fallback", figures.local, "idb-mutex"), ...localTarget },
    row("floor", figures["bare socket"], "native"),
  ];
}

export const cycle = staged(async (stage) => {
  const tabs = await each(entrants, async (entrant) => (await stage.openLockers(entrant))[0]);
  await each(tabs, (tab) => tab.call("cycle", "cycle", warmUp));
  const figures = await interleave(tabs, { rounds: 9 }, (tab) => tab.call("cycle", "cycle", 400));
  return besidePeers(
    "cycle",
    "ms",
    figures,
    {
      native: {},
      "idb-mutex": { lead: 1 },
      "navigator.locks": { lead: 5 },
      "browser-tabs-lock": {},
    },
    { cost: 1.5 },
  );
});

/**
 * Has the tabs contend for `span` ms, and gives the times of the grants to another tab than the last.
 * @type {(tabs: Tab[], span: number, yields?: boolean) => Promise<number[]>}
 */
async function handOffTimes(tabs, span, yields = false) {
  const [name, from] = [newName(), now() + 100];
  const times = await Promise.all(tabs.map((tab) => tab.call("contend", name, from, from + span, yields)));
  const grants = times.flatMap((own, tab) => own.map((at) => ({ tab, at }))).sort((a, b) => a.at - b.at);
  return grants.filter(({ tab }, i) => i > 0 && tab !== grants[i - 1].tab).map(({ at }) => at);
}

export const handOffs = staged(async (stage) => {
  const span = 1200;
  const teams = await each(entrants, (entrant) => stage.openLockers(entrant, 8));
  // The others hand over by timer, and navigator.locks would strand its tabs here.
  for (const name of ["tabonce", "local", "native", "bare socket"]) {
    await Promise.all(teams[name].map((tab) => tab.call("cycle", newName(), 4 * warmUp)));
  }
  const rate = async (/** @type {Tab[]} */ tabs) => ((await handOffTimes(tabs, span)).length * 1000) / span;
  return besidePeers(
    "8 tabs",
    "/s",
    await interleave(teams, { rounds: 5 }, rate),
    {
      native: { lead: 0.5 },
      "idb-mutex": { lead: 20 },
      "navigator.locks": {},
      "browser-tabs-lock": {},
    },
    { lead: 10 },
  );
});

/** Tabs that have just opened, and that yield to the event loop: what most pages are like. */
export const fresh = staged(async (stage) => {
  const span = 1200;
  /** @type {(count: number, measure: (tabs: Tab[]) => Promise<number>) => Promise<Record<string, number[]>>} */
  const inNewTabs = (count, measure) =>
    interleave(near("tabonce", "local", "native", "bare socket", "idb-mutex"), { rounds: 5 }, async (entrant) => {
      const tabs = await stage.openLockers(entrant, count);
      const figure = await measure(tabs);
      await Promise.all(tabs.map(({ page }) => page.close()));
      return figure;
    });
  const cycles = await inNewTabs(1, ([tab]) => tab.call("firstCycles", newName(), 200));
  const rates = await inNewTabs(8, async (tabs) => ((await handOffTimes(tabs, span, true)).length * 1000) / span);
  return [
    ...besidePeers("first 200 cycles", "ms", cycles, { native: {}, "idb-mutex": { cost: 0.7 } }, { cost: 1.5 }),
    ...besidePeers("8 tabs that yield", "/s", rates, { native: {}, "idb-mutex": { lead: 20 } }, {}),
  ];
});

/** Counts round trips by making each so long that all other time rounds away. */
export const trips = staged(async (stage) => {
  const roundTrip = 200;
  const tabs = await stage.openLockers({ contender: "tabonce", roundTrip }, 4);
  const [tab] = tabs;
  await tab.call("write", "JavaScript");
  const steps = {
    "to a grant": () => tab.call("timeToGrant", newName()),
    "for a hand-off": async () => {
      const times = await handOffTimes(tabs, 6 * roundTrip);
      return median(times.slice(1).map((at, i) => at - times[i]));
    },
    "for a done job": () => tab.call("timeJob", "once, done", 100, 1),
    "for a fresh job": () => tab.call("timeJob", "refresh, fresh", 100, 1),
    "for a cycle, the release confirmed": () => tab.call("cycle", newName(), 1),
  };
  const limits = [1, 1, 0, 0];
  const counts = await interleave(steps, { rounds: 3 }, async (step) => Math.round((await step()) / roundTrip));
  return Object.entries(counts).map(([what, ours], i) => ({
    what: `round trips ${what}`,
    unit: "",
    ours,
    limit: limits[i],
  }));
});
