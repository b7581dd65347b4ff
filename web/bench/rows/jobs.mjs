// @ts-check
// The Go API and the job helpers on native locks, beside the same written by hand.

import { interleave } from "../figures.mjs";
import { each, staged } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */
/** @import {Author, Pattern} from "../page/jobs" */

/** @typedef {{pattern: Pattern, size?: keyof typeof sizes, cost: number}} Trial */

const sizes = { "100 B": 100, "1 MB": 1_000_000 };

/** @type {Pattern[]} */
const storing = ["once, new", "once, done", "refresh, stale", "refresh, fresh", "poll"];

/** @type {Trial[]} */
const helpers = [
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
    for (const { pattern, size, cost } of trials) {
      const bytes = size ? sizes[size] : 0;
      const times = await interleave(tabs, { rounds: 7 }, (tab) => tab.call("timeJob", pattern, bytes, 150));
      const what = size ? `${pattern}, ${size}` : pattern;
      rows.push({ what, unit: "ms", ours: times.ours, peer: ["by hand", times.theirs], cost });
    }
    return rows;
  });

export const go = compare("Go", "by hand, bytes", [{ pattern: "request", cost: 1.3 }, ...helpers]);
export const javascript = compare("JavaScript", "by hand, JSON", helpers);
