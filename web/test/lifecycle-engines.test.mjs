// The lifecycle that every engine's driver can stage. lifecycle.test.mjs has freezing, crashes and throttling.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  assertKeptUntilReleased,
  BACK_ENDS,
  ENDLESS_LEASE,
  goBack,
  LEASE,
  leave,
  leaveForTheCache,
  openProfile,
  profileOf,
  serve,
} from "./faults/index.mjs";
import { concurrencyIn, engines, launchChromium, launchFirefox, sleep } from "./harness/index.mjs";

let brief, endless;
before(async () => {
  [brief, endless] = await Promise.all([serve(LEASE), serve(ENDLESS_LEASE)]);
});
after(() => Promise.all([brief?.stop(), endless?.stop()]));

const close = (tab) => tab.page.close();
const endings = {
  "is closed": { end: close },
  "is reloaded": { end: (tab) => tab.page.reload() },
  "is a frame that is removed": { hold: ["inFrame", "hold"], end: (tab) => tab.page.evaluate(() => frame.remove()) },
  "is a worker that is terminated": {
    hold: ["inWorker", "hold"],
    end: (tab) => tab.page.evaluate(() => worker.terminate()),
  },
  "is a shared worker that closes itself": {
    hold: ["inSharedWorker", "hold"],
    end: (tab) => tab.act("inSharedWorker", "close"),
  },
};

function testLeaving(backEnd, open) {
  test(`on ${backEnd} locks, a leader makes way when it navigates away`, async (t) => {
    const [leader, follower] = await (await open(t)).holderAndWaiter(["lead"]);
    await leave(leader);
    await follower.until("leading");
  });

  test(`on ${backEnd} locks, a worker makes way when its page navigates away`, async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter(["inWorker", "hold"]);
    await leave(holder);
    await waiter.until("granted");
  });
}

function testTheCache(backEnd, open) {
  test(`on ${backEnd} locks, a leader in the back/forward cache has stepped down, and queues again on return`, async (t) => {
    const [leader, follower] = await (await open(t)).holderAndWaiter(["lead"]);
    await leaveForTheCache(leader);
    await follower.until("leading");
    await goBack(leader);
    assert.equal((await leader.until("pageshow", 2)).detail, true, "the page was not restored");
    await follower.untilWaiting();
    assert.deepEqual(await leader.history(), ["leading", "stopped"]);
    await follower.page.close();
    await leader.until("leading", 2);
  });

  test(`on ${backEnd} locks, a Go holder is cancelled before its page goes into the back/forward cache`, async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter(["holdInGo"], ["hold"]);
    await leaveForTheCache(holder);
    await waiter.until("granted");
    assert.match((await holder.until("cancelled")).detail, /lock was lost/);
  });

  test(`on ${backEnd} locks, a Go waiter in the back/forward cache strands nobody, and queues again on return`, async (t) => {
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
}

for (const [engine, launch] of Object.entries(engines)) {
  describe(`in ${engine}`, { concurrency: concurrencyIn(engine) }, () => {
    let browser;
    before(async () => {
      browser = await launch();
    });
    after(() => browser?.close());

    for (const backEnd of ["server", "local"]) {
      test(`on ${backEnd} locks, a holder that is blocked for three leases keeps its lock`, async (t) => {
        const [holder, waiter] = await (await openProfile(t, browser, brief, backEnd)).holderAndWaiter();
        await holder.act("block", 3 * LEASE);
        await holder.until("unblocked");
        await sleep(LEASE);
        await assertKeptUntilReleased(holder, waiter);
      });

      test(`on ${backEnd} locks, the polyfill's waiter runs when the holder navigates away`, async (t) => {
        const [holder, waiter] = await (await openProfile(t, browser, endless, backEnd)).holderAndWaiter();
        await leave(holder);
        await waiter.until("granted");
      });

      test(`on ${backEnd} locks, a shared worker keeps its lock until its last tab is closed`, async (t) => {
        const profile = await openProfile(t, browser, endless, backEnd);
        const [first, waiter] = await profile.holderAndWaiter(["inSharedWorker", "hold"]);
        const last = await profile.open();
        await last.act("inSharedWorker", "greet");
        await last.until("greeted");
        await close(first);
        await sleep(LEASE);
        assert.deepEqual(await waiter.history(), []);
        await close(last);
        await waiter.until("granted");
      });
    }

    // A plain native hold runs none of our code, so one engine is enough to show what is right.
    for (const backEnd of engine === "chromium" ? BACK_ENDS : ["server", "local"]) {
      for (const [how, { hold, end }] of Object.entries(endings)) {
        test(`on ${backEnd} locks, the waiter runs when the holder ${how}`, async (t) => {
          const [holder, waiter] = await (await openProfile(t, browser, endless, backEnd)).holderAndWaiter(hold);
          assert.deepEqual(await waiter.history(), []);
          await end(holder);
          await waiter.until("granted");
        });
      }
    }

    for (const backEnd of BACK_ENDS) {
      const open = (t) => openProfile(t, browser, endless, backEnd);
      // Firefox does not restore these pages.
      if (engine === "firefox") testLeaving(backEnd, open);
      else testTheCache(backEnd, open);
    }
  });
}

// Above, Chromium's and WebKit's profiles are private ones and Firefox's are not. WebKit's driver has no other kind.
const otherWindows = {
  "an ordinary Chromium window": launchChromium,
  "a private Firefox window": () => launchFirefox({ prefs: { "browser.privatebrowsing.autostart": true } }),
};
for (const [where, launch] of Object.entries(otherWindows)) {
  test(`in ${where}, a lock passes on when it is released and when its tab is closed`, async (t) => {
    const browser = await launch();
    t.after(() => browser.close());
    const [first, second] = await profileOf(t, browser, endless).holderAndWaiter();
    await assertKeptUntilReleased(first, second);
    await first.act("hold");
    await first.untilWaiting();
    await close(second);
    await first.until("granted", 2);
  });
}
