// Faults of the local fallback. The suites that every back end shares run on it too.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  assertKeptUntilReleased,
  contend,
  deleteDatabases,
  leaveForTheCache,
  openProfile,
  serve,
} from "./faults/index.mjs";
import { engines, openTab, startSite, waitFor } from "./harness/index.mjs";

let server;
const browsers = {};
before(async () => {
  server = await serve();
  await Promise.all(Object.entries(engines).map(async ([name, launch]) => (browsers[name] = await launch())));
});
after(() => Promise.all([server?.stop(), ...Object.values(browsers).map((browser) => browser.close())]));

const open = (t, engine = "chromium") => openProfile(t, browsers[engine], server, "local");

/** Calls `hook` in the tab each time that a transaction on the log has been sent. */
const afterEachCommit = (tab, hook) =>
  tab.page.evaluate(`{
    const { commit } = IDBTransaction.prototype;
    IDBTransaction.prototype.commit = function () {
      commit.call(this);
      if (this.db.name === "tabonce.locks") (${hook})();
    };
  }`);

describe("the local fallback", { concurrency: 3 }, () => {
  for (const engine of Object.keys(engines)) {
    test(`in ${engine}, a blocked holder keeps its lock, and so does one whose databases are deleted`, async (t) => {
      const profile = await open(t, engine);
      const [holder, waiter] = await profile.holderAndWaiter();
      await holder.act("block", 6_000);
      await holder.until("unblocked");
      for (const tabs of [[waiter], [holder, waiter]]) {
        await Promise.all(tabs.map(deleteDatabases));
        await waiter.untilWaiting();
      }
      const late = await profile.open();
      await late.connected();
      assert.equal(await late.tryLock("lock"), false);
      await assertKeptUntilReleased(holder, waiter);
    });
  }

  test("in WebKit, a worker makes way when its page is cached", async (t) => {
    const [holder, waiter] = await (await open(t, "webkit")).holderAndWaiter(["inWorker", "hold"]);
    await leaveForTheCache(holder);
    await waiter.until("granted");
  });

  async function assertTheLogIsUsable(waiter) {
    await waiter.until("granted");
    await waiter.page.evaluate(() =>
      indexedDB.deleteDatabase("tabonce.locks").addEventListener("success", () => note("deleted")),
    );
    await waiter.until("deleted");
  }

  for (const [how, end] of Object.entries({ reloaded: (tab) => tab.page.reload(), cached: leaveForTheCache })) {
    test(`in WebKit, the log stays usable when a page begins a transaction as it is ${how}`, async (t) => {
      const profile = await open(t, "webkit");
      const [leaver, waiter] = [await profile.open(), await profile.open()];
      await leaver.page.evaluate(() => addEventListener("pagehide", actions.release));
      await contend(leaver, waiter);
      await end(leaver);
      await assertTheLogIsUsable(waiter);
    });
  }

  test("in WebKit, the log stays usable when a worker is terminated as it begins a transaction", async (t) => {
    const profile = await open(t, "webkit");
    const [owner, waiter] = [await profile.open(), await profile.open()];
    await waiter.connected();
    await owner.act("inWorker", "queryAndHang");
    await owner.until("hanging");
    await owner.page.evaluate(() => worker.terminate());
    await waiter.act("hold");
    await assertTheLogIsUsable(waiter);
  });

  test("databases can be deleted one at a time while a tab waits", async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter();
    await waiter.page.evaluate(async () => {
      for (const { name } of (await indexedDB.databases()).reverse()) {
        await new Promise((onsuccess) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess }));
      }
    });
    await waiter.untilWaiting();
    await assertKeptUntilReleased(holder, waiter);
  });

  test("a tab that stops in the middle of a transaction holds nobody up, and nor does its death", async (t) => {
    const profile = await open(t);
    const [stopped, other] = [await profile.open(), await profile.open()];
    await Promise.all([stopped.connected(), other.connected()]);
    const showing = new Promise((resolve) => stopped.page.once("dialog", resolve));
    await stopped.page.bringToFront();
    await afterEachCommit(stopped, () => confirm("Go on?"));
    await stopped.page.evaluate(() => void setTimeout(() => actions.hold()));
    await showing;
    assert.deepEqual([await other.tryLock("free"), await other.tryLock("lock")], [true, false]);
    await other.act("hold");
    await stopped.page.close();
    await other.until("granted");
  });

  test("a leader that is frozen while it answers a probe still makes way", async (t) => {
    const profile = await open(t);
    const [leader, follower] = [await profile.open(), await profile.open()];
    // The second release finds the first one's transaction under way.
    const leadTwice = (tab) =>
      tab.page.evaluate(() => {
        const job = ({ signal }) =>
          new Promise((resolve) => note("leading") ?? signal.addEventListener("abort", resolve));
        for (const name of ["a", "b"]) tabonce.lead(name, job);
      });
    await leadTwice(leader);
    await leader.until("leading", 2);
    const { name } = (await leader.page.evaluate(() => indexedDB.databases())).find((db) => /lifeline/.test(db.name));
    await leadTwice(follower);
    await follower.untilWaiting();
    // Its request to open the lifeline again is made as it freezes, and then waits for the page.
    await leader.page.evaluate((lifeline) => {
      document.addEventListener("freeze", () => indexedDB.open(lifeline, 4), { capture: true });
    }, name);
    await leader.lifecycle("frozen");
    await follower.until("leading", 2);
  });

  test("a waiter is idle, and is granted though every message is lost", async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter();
    await holder.page.evaluate(() => void Object.assign(BroadcastChannel.prototype, { postMessage() {} }));
    await holder.act("release");
    await waiter.until("granted");
    await holder.act("hold");
    await holder.untilWaiting();
    await afterEachCommit(holder, () => note("read"));
    const reads = [await holder.until("read"), await holder.until("read", 2)];
    assert.ok(reads[1].at - reads[0].at > 4_000);
  });

  test("a full disk fails new requests by name, and lets a holder release", async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter();
    await holder.page.evaluate(() => {
      IDBObjectStore.prototype.put = () => {
        throw new DOMException("No room.", "QuotaExceededError");
      };
    });
    await assert.rejects(holder.tryLock("free"), /storage is full/);
    await assertKeptUntilReleased(holder, waiter);
  });

  test("when the browser clears site data, the holder is told and the waiter goes on", async (t) => {
    const [holder, waiter] = await (await open(t)).holderAndWaiter();
    const origin = new URL(holder.page.url()).origin;
    await (await holder.page.createCDPSession()).send("Storage.clearDataForOrigin", {
      origin,
      storageTypes: "indexeddb",
    });
    await Promise.all([holder.until("rejected"), waiter.until("granted")]);
  });

  test("the databases of dead tabs are swept", async (t) => {
    const tab = await (await open(t)).open();
    for (let i = 0; i < 6; i++) {
      assert.equal(await tab.tryLock("lock"), true);
      await tab.act("hold");
      await tab.until("granted", i + 1);
      await tab.page.reload();
    }
    await tab.connected();
    await waitFor("four databases", () => tab.page.evaluate(async () => (await indexedDB.databases()).length === 4));
  });

  async function openWith(t, site, fallback) {
    const page = await openTab(browsers.chromium, `${site.insecure}/${fallback}`);
    t.after(() => page.isClosed() || page.close());
    const ask = () => page.evaluate(() => navigator.locks.request("lock", tabonce.backend).catch(String));
    return { page, ask };
  }
  const pageWith = (fallback) => ({ body: `<script src="/tabonce/tabonce.js" data-fallback="${fallback}"></script>` });
  const routes = { "/local": pageWith("local"), "/arbiter": pageWith("arbiter") };

  for (const [first, second, kind] of [
    ["local", "arbiter", "server"],
    ["arbiter", "local", "local"],
  ]) {
    test(`a tab set to ${second} is refused while one set to ${first} lives`, async (t) => {
      const site = await startSite(server.port, routes);
      t.after(site.close);
      const [earlier, later] = [await openWith(t, site, first), await openWith(t, site, second)];
      assert.doesNotMatch(await earlier.ask(), /Error/);
      assert.match(await later.ask(), /UnavailableError.*"fallback"/);
      await earlier.page.close();
      await waitFor("the tab to be let in", async () => (await later.ask()) === kind);
    });
  }

  test("the error for a missing arbiter names the setting, and a wrong setting is refused", async (t) => {
    const site = await startSite(server.port, {
      ...routes,
      "/disk": pageWith("disk"),
      "/tabonce/ws": { status: 404 },
    });
    t.after(site.close);
    assert.match(await (await openWith(t, site, "disk")).ask(), /NotSupportedError.*"disk" is neither/);
    assert.match(await (await openWith(t, site, "arbiter")).ask(), /no arbiter is mounted.*set "fallback" to "local"/);
  });
});
