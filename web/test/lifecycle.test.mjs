import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { assertKeptUntilReleased, BACK_ENDS, ENDLESS_LEASE, LEASE, openProfile, serve } from "./faults/stage.mjs";
import { launchChromium, launchFirefox, sleep, waitFor } from "./harness/index.mjs";

let chromium, brief, endless;
before(async () => {
  [chromium, brief, endless] = await Promise.all([launchChromium(), serve(LEASE), serve(ENDLESS_LEASE)]);
});
after(() => Promise.all([chromium?.close(), brief?.stop(), endless?.stop()]));

const leave = (tab) => tab.page.evaluate(() => location.assign("/elsewhere.html"));
const goBack = (tab) => tab.page.evaluate(() => history.back());

async function leaveForTheCache(tab) {
  await tab.page.bringToFront();
  await leave(tab);
  assert.equal((await tab.until("pagehide")).detail, true, "the page did not go into the back/forward cache");
  await waitFor("the next page", () => tab.page.url().endsWith("elsewhere.html"));
}

const endings = {
  "is closed": { end: (tab) => tab.page.close() },
  "is reloaded": { end: (tab) => tab.page.reload() },
  "is a frame that is removed": { hold: ["inFrame", "hold"], end: (tab) => tab.page.evaluate(() => frame.remove()) },
  "is a worker that is terminated": {
    hold: ["inWorker", "hold"],
    end: (tab) => tab.page.evaluate(() => worker.terminate()),
  },
  crashes: {
    end: (tab) =>
      Promise.all([
        new Promise((crashed) => tab.page.once("error", crashed)),
        tab.page.goto("chrome://crash").catch(() => {}),
      ]),
  },
};

for (const backEnd of BACK_ENDS) {
  describe(`a holder goes, on ${backEnd} locks`, { concurrency: 2 }, () => {
    const open = (t) => openProfile(t, chromium, endless, backEnd);

    for (const [how, { hold, end }] of Object.entries(endings)) {
      test(`the waiter runs when the holder ${how}`, async (t) => {
        const [holder, waiter] = await (await open(t)).holderAndWaiter(hold);
        assert.deepEqual(await waiter.story(), []);
        await end(holder);
        await waiter.until("granted");
      });
    }

    test("a leader steps down before it is frozen, and follows when it thaws", async (t) => {
      const [leader, follower] = await (await open(t)).holderAndWaiter(["lead"]);
      await leader.lifecycle("frozen");
      const tookOver = await follower.until("leading");
      await leader.lifecycle("active");
      await leader.until("resume");
      await follower.untilWaiting();
      assert.deepEqual(await leader.story(), ["leading", "stopped"]);
      assert.ok((await leader.until("stopped")).at <= tookOver.at);
      await follower.page.close();
      await leader.until("leading", 2);
    });

    test("a leader in the back/forward cache has stepped down, and queues again on return", async (t) => {
      const [leader, follower] = await (await open(t)).holderAndWaiter(["lead"]);
      await leaveForTheCache(leader);
      await follower.until("leading");
      await goBack(leader);
      assert.equal((await leader.until("pageshow", 2)).detail, true, "the page was not restored");
      await follower.untilWaiting();
      assert.deepEqual(await leader.story(), ["leading", "stopped"]);
      await follower.page.close();
      await leader.until("leading", 2);
    });

    test("a Go holder is cancelled before its page goes into the back/forward cache", async (t) => {
      const [holder, waiter] = await (await open(t)).holderAndWaiter(["holdInGo"], ["hold"]);
      await leaveForTheCache(holder);
      await waiter.until("granted");
      assert.match((await holder.until("cancelled")).detail, /lock was lost/);
    });

    test("a Go waiter in the back/forward cache strands nobody, and queues again on return", async (t) => {
      const [holder, waiter] = await (await open(t)).holderAndWaiter(["hold"], ["holdInGo"]);
      await leaveForTheCache(waiter);
      await holder.act("release");
      await holder.until("released");
      await holder.act("hold");
      await holder.until("granted", 2);
      await goBack(waiter);
      assert.equal((await waiter.until("pageshow", 2)).detail, true, "the page was not restored");
      await holder.untilWaiting();
      await holder.act("release");
      await waiter.until("granted");
    });

    // What becomes of a plain native hold is up to the browser.
    const cached = { "a leader in its worker": ["inWorker", "lead"] };
    if (backEnd === "server")
      Object.assign(cached, { "a plain hold": ["hold"], "a plain hold in its worker": ["inWorker", "hold"] });
    for (const [what, hold] of Object.entries(cached)) {
      test(`a cached page with ${what} makes way, and never goes on`, async (t) => {
        const [holder, waiter] = await (await openProfile(t, chromium, brief, backEnd)).holderAndWaiter(hold);
        await leaveForTheCache(holder);
        const granted = await waiter.until(hold.includes("lead") ? "leading" : "granted");
        await goBack(holder);
        assert.equal((await holder.until("pageshow", 2)).detail, false, "the page was restored");
        assert.ok((await holder.notes("tick")).every((tick) => tick.at <= granted.at));
      });
    }
  });
}

describe("a holder lives on", { concurrency: true }, () => {
  for (const backEnd of BACK_ENDS) {
    test(`frozen for three leases, it keeps its ${backEnd} lock`, async (t) => {
      const [holder, waiter] = await (await openProfile(t, chromium, brief, backEnd)).holderAndWaiter();
      await holder.lifecycle("frozen");
      await sleep(3 * LEASE);
      await holder.lifecycle("active");
      const [frozen, thawed] = [await holder.until("freeze"), await holder.until("resume")];
      assert.ok(thawed.at - frozen.at > 2.5 * LEASE);
      assert.ok((await holder.notes("tick")).every(({ at }) => at <= frozen.at || at >= thawed.at));
      await sleep(LEASE); // thawing closes the socket as if the tab had gone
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
      assert.deepEqual([await holder.story(), await waiter.story()], [["granted"], []]);
    });
  }

  test("blocked for three leases, it keeps its lock", async (t) => {
    const [holder, waiter] = await (await openProfile(t, chromium, brief)).holderAndWaiter();
    await holder.act("block", 3 * LEASE);
    await holder.until("unblocked");
    await sleep(LEASE);
    await assertKeptUntilReleased(holder, waiter);
  });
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
      const visible = await profile.open();
      await Promise.all(["lead", "poll"].map((action) => visible.act(action)));
      assert.equal(await hidden.page.evaluate(() => document.visibilityState), "hidden");

      const quietFor = async () => Date.now() - (await hidden.notes("timer")).at(-1).at;
      await waitFor("three leases without a timer", async () => (await quietFor()) > 3 * LEASE);
      assert.deepEqual([await hidden.story(), await visible.story()], [["leading"], []]);
      const takeover = await visible.until("polled");
      assert.ok((await hidden.notes("polled")).every((poll) => poll.at <= takeover.at));
      await visible.until("polled", (await visible.notes("polled")).length + 2);
    });
  }
});

describe("in Firefox", () => {
  let firefox;
  before(async () => {
    firefox = await launchFirefox();
  });
  after(() => firefox?.close());

  test("window.stop() does not cost the lock, and leaving the page frees it", async (t) => {
    const [holder, waiter] = await (await openProfile(t, firefox, endless)).holderAndWaiter();
    const sockets = holder.proxy.accepted;
    await holder.page.evaluate(() => window.stop());
    await waitFor("the socket to be closed and replaced", () => holder.proxy.accepted > sockets);
    await sleep(2_000); // twice the grace for a tab that seems to have gone
    await assertKeptUntilReleased(holder, waiter);

    await holder.act("hold");
    await holder.untilWaiting();
    await leave(waiter);
    await holder.until("granted", 2);
  });
});
