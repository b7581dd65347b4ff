// @ts-check
// The Go API and the job helpers on native locks, beside the same written by hand.

import { interleave } from "../figures.mjs";
import { each, staged, warmUp } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */
/** @import {Author, Pattern} from "../page/jobs" */
/** @import {Tab} from "../stage.mjs" */

/** @typedef {{pattern: Pattern, size?: keyof typeof sizes, cost?: number, floor?: boolean}} Trial */

export const sizes = { "100 B": 100, "1 MB": 1_000_000 };

/** @type {Pattern[]} */
const storing = ["once, new", "once, done", "refresh, stale", "refresh, fresh", "poll"];

/** @type {Trial[]} */
export const helpers = [
  { pattern: "ifFree", cost: 1.5 },
  { pattern: "lead", cost: 1.5 },
  ...storing.flatMap((pattern) =>
    /** @type {const} */ (["100 B", "1 MB"]).map((size) => ({ pattern, size, cost: 1.5 })),
  ),
];

/** @type {(ours: Author, theirs: Author, trials: Trial[]) => () => Promise<Row[]>} */
const compare = (ours, theirs, trials) =>
  staged(async (stage) => {
    const tabs = await each({ ours, theirs }, async (author) => {
      const tab = await stage.open({ contender: "native" });
      await tab.call("write", author);
      return tab;
    });
    /** @type {Row[]} */
    const rows = [];
    for (const { pattern, size, cost, floor } of trials) {
      const bytes = size ? sizes[size] : 0;
      /** @type {(span: number) => (tab: Tab) => Promise<number>} */
      const timeFor = (span) => (tab) =>
        tab.call(floor && tab === tabs.ours ? "timeFloor" : "timeJob", pattern, bytes, span);
      await each(tabs, timeFor(rows.length === 0 ? warmUp : warmUp / 4));
      const times = await interleave(tabs, { rounds: 9 }, timeFor(150));
      const what = [floor && "floor", pattern, size].filter(Boolean).join(", ");
      rows.push({ what, unit: "ms", ours: times.ours, peer: ["by hand", times.theirs], cost });
    }
    return rows;
  });

export const go = compare("Go", "by hand, bytes", [
  { pattern: "request", cost: 1.3 },
  ...helpers,
  { pattern: "request", floor: true },
  { pattern: "once, done", size: "100 B", floor: true },
]);

/** The helpers that write nothing to disk, so that the library's own time shows most. */
const quick = /** @type {Pattern[]} */ (["ifFree", "once, done", "refresh, fresh"]);

/** The first 30 ms of use after the library has loaded, before the browser has optimised it. */
const inFreshTabs = staged(async (stage) => {
  /** @type {Record<string, Author>} */
  const authors = { ours: "JavaScript", theirs: "by hand, JSON" };
  /** @type {Row[]} */
  const rows = [];
  for (const pattern of quick) {
    const times = await interleave(authors, { rounds: 7, warmUp: false }, async (author) => {
      const tab = await stage.open({ contender: "native" });
      await tab.call("write", author);
      const time = await tab.call("timeJob", pattern, sizes["100 B"], 30);
      await tab.page.close();
      return time;
    });
    rows.push({
      what: `${pattern}, fresh tab`,
      unit: "ms",
      ours: times.ours,
      peer: ["by hand", times.theirs],
      cost: 2,
    });
  }
  return rows;
});

const inWarmTabs = compare(
  "JavaScript",
  "by hand, JSON",
  helpers.map((trial) => (quick.includes(trial.pattern) && trial.size !== "1 MB" ? { ...trial, cost: 2 } : trial)),
);

export const javascript = async () => [...(await inWarmTabs()), ...(await inFreshTabs())];
