// Ways in which a lock could stay with a tab that is gone, or a tab be slow to come back.

import assert from "node:assert/strict";
import { once } from "node:events";
import { after, before, describe, test } from "node:test";
import { ENDLESS_LEASE, goBack, LEASE, leaveForTheCache, openProfile, profileOf, serve } from "./faults/index.mjs";
import { launchChromium, launchFirefox, launchWebKit, sleep, tempDir, waitFor } from "./harness/index.mjs";

let endless, firefox, chromium;
before(async () => {
  [endless, firefox, chromium] = await Promise.all([serve(ENDLESS_LEASE), launchFirefox(), launchChromium()]);
});
after(() => Promise.all([endless?.stop(), firefox?.close(), chromium?.close()]));

const takeIfFree = (tab) =>
  tab.page.evaluate(
    () =>
      new Promise((resolve, reject) => {
        const keep = (lock) => new Promise(() => resolve(lock !== null));
        navigator.locks.request("lock", { ifAvailable: true }, keep).catch(reject);
      }),
  );

const lifelines = (tab) =>
  tab.page.evaluate(async () => (await indexedDB.databases()).filter(({ name }) => name.includes("lifeline")).length);

describe("waiters are not stranded", { concurrency: true }, () => {
  // Browsers hold a socket back for longer with each one that has failed, so the test counts those.
  const outages = {
    "Firefox, after 45 s": { launch: launchFirefox, lease: 10_000, length: 45_000 },
    "Chromium on a short lease, after 60 s": { launch: launchChromium, lease: LEASE, length: 60_000 },
  };
  for (const [where, { launch, lease, length }] of Object.entries(outages)) {
    test(`in ${where} without an arbiter, no failed sockets hold the next one back`, async (t) => {
      const [browser, server] = await Promise.all([launch(), serve(lease)]);
      t.after(() => Promise.all([browser.close(), server.stop()]));
      const [holder, waiter] = await profileOf(t, browser, server).holderAndWaiter();
      for (const { page } of [holder, waiter]) {
        await page.evaluate(() => {
          globalThis.WebSocket = new Proxy(WebSocket, {
            construct: (real, args) => note("socket") ?? new real(...args),
          });
        });
      }
      await server.kill();
      await sleep(length);
      await holder.act("release");
      await server.start();
      const back = Date.now();
      t.diagnostic(`granted ${(await waiter.until("granted")).at - back} ms after the arbiter was back`);
      for (const tab of [holder, waiter]) {
        const failed = (await tab.notes("socket")).filter(({ at }) => at < back);
        assert.ok(failed.length >= 1 && failed.length <= 3, `${failed.length} sockets were tried`);
      }
    });
  }

  describe("by a tab that is gone", { concurrency: 1 }, () => {
    test("in Firefox, the only tab never finds its former self holding, and leaves no lifelines", async (t) => {
      const tab = await (await openProfile(t, firefox, endless)).open();
      for (let reloads = 0; reloads < 16; reloads++) {
        assert.equal(await takeIfFree(tab), true, `busy after ${reloads} reloads`);
        await tab.page.reload();
      }
      await tab.connected();
      await waitFor("the dead lifelines to be swept", async () => (await lifelines(tab)) <= 2);
    });

    test("a browser that was killed finds its locks free", async (t) => {
      const userDataDir = tempDir();
      const killed = await launchChromium({ userDataDir });
      assert.equal(await takeIfFree(await profileOf(t, killed, endless).open()), true);
      process.kill(-killed.process().pid, "SIGKILL");
      await once(killed.process(), "exit");

      const browser = await launchChromium({ userDataDir });
      t.after(() => browser.close());
      assert.equal(await takeIfFree(await profileOf(t, browser, endless).open()), true);
    });

    test("a holder that crashes while it is cut off is found out", async (t) => {
      const server = await serve(LEASE);
      t.after(() => server.stop());
      const [holder, waiter] = await (await openProfile(t, chromium, server)).holderAndWaiter();
      holder.proxy.stall();
      await holder.page.goto("chrome://crash").catch(() => {});
      await waiter.until("granted");
    });

    for (const action of ["hold", "lead"]) {
      test(`in WebKit, a worker's ${action} ends when its page is cached, and it is told on return`, async (t) => {
        const [webkit, server] = await Promise.all([launchWebKit(), serve(LEASE)]);
        t.after(() => Promise.all([webkit.close(), server.stop()]));
        const [holder, waiter] = await profileOf(t, webkit, server).holderAndWaiter(["inWorker", action]);
        await leaveForTheCache(holder);
        await waiter.until(action === "lead" ? "leading" : "granted");
        await goBack(holder);
        if ((await holder.until("pageshow", 2)).detail) await holder.until(action === "lead" ? "stopped" : "rejected");
      });
    }
  });
});
