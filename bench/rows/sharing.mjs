// @ts-check
// A service beside npm's tab-election, and an outbox beside the same by hand, on native locks.

import { sleep } from "../../web/test/harness/index.mjs";
import { interleave } from "../figures.mjs";
import { each, newName, now, staged, warmUp } from "../stage.mjs";

/** @import {Row} from "../figures.mjs" */
/** @import {Library} from "../page/services" */
/** @import {Stage, Tab} from "../stage.mjs" */

const libraries = /** @type {const} */ ({ ours: "tabonce", theirs: "tab-election" });

const sizes = [
  { size: "100 B", bytes: 100, burst: 1000, items: 50 },
  { size: "1 MB", bytes: 1_000_000, burst: 5, items: 5 },
];

/** @type {(stage: Stage, library: Library, others: number) => Promise<Tab[]>} The leader comes first. */
async function openService(stage, library, others) {
  const [name, tabs] = [newName(), await stage.openLockers({ contender: "native" }, 1 + others)];
  for (const tab of tabs) {
    await tab.call("join", library, name);
    if (tab === tabs[0]) await tab.call("serve");
    else await tab.call("callOnce");
  }
  await tabs[others].call("listen");
  return tabs;
}

/** From the order to close the leader, until a third tab has the next one's first message. */
async function timeFailover(/** @type {Stage} */ stage, /** @type {Library} */ library) {
  const [leader, next, listener] = await openService(stage, library, 2);
  await next.call("serve");
  await sleep(300);
  const began = now();
  await leader.page.close();
  const taken = (await listener.call("greetingTime")) - began;
  await Promise.all([next.page.close(), listener.page.close()]);
  return taken;
}

export const service = staged(async (stage) => {
  const pairs = await each(libraries, (library) => openService(stage, library, 1));
  /** @type {Row[]} */
  const rows = [];
  for (const { size, bytes, burst } of sizes) {
    for (const [what, count] of /** @type {const} */ ([
      ["call", 1],
      ["call", burst],
      ["message", 1],
      ["message", burst],
    ])) {
      /** @type {(span: number) => (tabs: Tab[]) => Promise<number>} */
      const timeFor =
        (span) =>
        async ([leader, other]) => {
          const time = await (what === "call"
            ? other.call("timeCalls", bytes, count, span)
            : leader.call("timeMessages", bytes, count, span));
          return count === 1 ? time : (1000 * count) / time;
        };
      await each(pairs, timeFor(rows.length === 0 ? warmUp : warmUp / 4));
      const { ours, theirs } = await interleave(pairs, { rounds: 7 }, timeFor(150));
      const kind =
        count === 1
          ? { what: `a ${what}, ${size}`, unit: "ms", lead: 1 }
          : { what: `bursts of ${count} ${what}s, ${size}`, unit: "/s", lead: 2 };
      rows.push({ ...kind, ours, peer: [libraries.theirs, theirs] });
    }
  }
  const { ours, theirs } = await interleave(libraries, { rounds: 5, warmUp: false }, (library) =>
    timeFailover(stage, library),
  );
  rows.push({ what: "failover, on close", unit: "ms", ours, peer: [libraries.theirs, theirs] });
  return rows;
});

export const outbox = staged(async (stage) => {
  const tabs = await each(/** @type {const} */ ({ ours: "tabonce", theirs: "by hand" }), async (author) => {
    const tab = await stage.open({ contender: "native" });
    await tab.call("useOutbox", author);
    await tab.call("timeOutbox", 100, 500); // to warm up
    return tab;
  });
  /** @type {Row[]} */
  const rows = [];
  for (const { size, bytes, items, backlog } of [
    ...sizes.map((s) => ({ ...s, backlog: 0 })),
    { ...sizes[0], backlog: 10_000 },
  ]) {
    await each(tabs, (tab) => tab.call("fillOutbox", backlog));
    const { ours, theirs } = await interleave(tabs, { rounds: 7 }, (tab) => tab.call("timeOutbox", bytes, items));
    for (const step of /** @type {const} */ (["enqueue", "drain"])) {
      rows.push({
        what: `${step}, ${size}${backlog ? `, ${backlog.toLocaleString("en")} waiting` : ""}`,
        unit: "ms",
        ours: ours.map((times) => times[step]),
        peer: ["by hand", theirs.map((times) => times[step])],
        cost: 1.5,
      });
    }
  }
  return rows;
});
