// Freezing, crashes and timer throttling, which only Chromium's driver can cause. lifecycle-engines.test.mjs has the rest.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  assertKeptUntilReleased,
  BACK_ENDS,
  ENDLESS_LEASE,
  goBack,
  LEASE,
  leaveForTheCache,
  openProfile,
  serve,
} from "./faults/index.mjs";
import { crash, launchChromium, sleep, waitFor } from "./harness/index.mjs";

let chromium, brief, endless;
before(async () => {
  [chromium, brief, endless] = await Promise.all([launchChromium(), serve(LEASE), serve(ENDLESS_LEASE)]);
});
after(() => Promise.all([chromium?.close(), brief?.stop(), endless?.stop()]));

for (const backEnd of BACK_ENDS) {
  describe(`a holder is gone or suspended, on ${backEnd} locks`, { concurrency: 2 }, () => {
    const open = (t) => openProfile(t, chromium, endless, backEnd);

    test("the waiter runs when the holder crashes", async (t) => {
      const [holder, waiter] = await (await open(t)).holderAndWaiter();
      assert.deepEqual(await waiter.history(), []);
      await crash(holder.page);
      await waiter.until("granted");
    });

    test("a leader steps down before it is frozen, and follows when it thaws", async (t) => {
      const [leader, follower] = await (await open(t)).holderAndWaiter(["lead"]);
      await leader.lifecycle("frozen");
      const tookOver = await follower.until("leading");
      await leader.lifecycle("active");
      await leader.until("resume");
      await follower.untilWaiting();
      assert.deepEqual(await leader.history(), ["leading", "stopped"]);
      assert.ok((await leader.until("stopped")).at <= tookOver.at);
      await follower.page.close();
      await leader.until("leading", 2);
    });

    // What becomes of a plain native hold is up to the browser.
    const cached = { "a leader in its worker": ["inWorker", "lead"] };
    if (backEnd !== "native")
      Object.assign(cached, { "a plain hold": ["hold"], "a plain hold in its worker": ["inWorker", "hold"] });
    for (const [what, hold] of Object.entries(cached)) {
      test(`a cached page with ${what} gives up its lock, and does not run again`, async (t) => {
        const [holder, waiter] = await (await openProfile(t, chromium, brief, backEnd)).holderAndWaiter(hold);
        await waiter.act("hearWorkers");
        const lastTick = async () =>
          hold.includes("inWorker")
            ? waiter.page.evaluate(() => self.workerTicked)
            : (await holder.notes("tick")).at(-1)?.at;
        await waitFor("a tick", lastTick);
        await leaveForTheCache(holder);
        const granted = await waiter.until(hold.includes("lead") ? "leading" : "granted");
        await goBack(holder);
        assert.equal((await holder.until("pageshow", 2)).detail, false, "the page was restored");
        assert.ok((await lastTick()) <= granted.at, "the holder went on");
      });
    }
  });
}

describe("a holder is frozen", { concurrency: true }, () => {
  for (const backEnd of BACK_ENDS) {
    test(`frozen for three leases, it keeps its ${backEnd} lock`, async (t) => {
      const [holder, waiter] = await (await openProfile(t, chromium, brief, backEnd)).holderAndWaiter();
      await holder.lifecycle("frozen");
      const frozen = await holder.until("freeze");
      await sleep(3 * LEASE);
      await holder.lifecycle("active");
      const thawed = await holder.until("resume");
      assert.ok(thawed.at - frozen.at > 2.5 * LEASE);
      assert.ok((await holder.notes("tick")).every(({ at }) => at <= frozen.at || at >= thawed.at));
      await sleep(LEASE); // thawing closes the socket
      await assertKeptUntilReleased(holder, waiter);
    });
  }

  for (const hold of [["holdInGo"], ["inWorker", "hold"]]) {
    test(`frozen for three leases, it keeps a lock taken by ${hold.join(" ")}`, async (t) => {
      const [holder, waiter] = await (await openProfile(t, chromium, brief)).holderAndWaiter(hold, ["hold"]);
      await holder.lifecycle("frozen");
      await sleep(3 * LEASE);
      await holder.lifecycle("active");
      await holder.until("resume");
      await sleep(LEASE);
      assert.deepEqual([await holder.history(), await waiter.history()], [["granted"], []]);
    });
  }
});

describe("timers are throttled to one a minute", { concurrency: true }, () => {
  let browser;
  before(async () => {
    browser = await launchChromium({ args: ["--enable-features=IntensiveWakeUpThrottling:grace_period_seconds/1"] });
  });
  after(() => browser?.close());

  for (const backEnd of BACK_ENDS) {
    test(`a hidden leader keeps its ${backEnd} lock, and the visible tab polls`, async (t) => {
      const profile = await openProfile(t, browser, brief, backEnd);
      const hidden = await profile.open();
      await Promise.all(["lead", "poll"].map((action) => hidden.act(action)));
      await Promise.all(["leading", "polled"].map((what) => hidden.until(what)));
      await hidden.page.evaluate(() => void setInterval(() => note("timer"), 50));
      await hidden.until("timer"); // once the tab is hidden, its first timer may be a minute away
      const visible = await profile.open();
      await Promise.all(["lead", "poll"].map((action) => visible.act(action)));
      assert.equal(await hidden.page.evaluate(() => document.visibilityState), "hidden");

      const quietFor = async () => Date.now() - (await hidden.notes("timer")).at(-1).at;
      await waitFor("three leases without a timer", async () => (await quietFor()) > 3 * LEASE);
      assert.deepEqual([await hidden.history(), await visible.history()], [["leading"], []]);
      const takeover = await visible.until("polled");
      assert.ok((await hidden.notes("polled")).every((poll) => poll.at <= takeover.at));
      await visible.until("polled", (await visible.notes("polled")).length + 2);
    });
  }
});
