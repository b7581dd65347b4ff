// Pages of the first release, still open beside today's, and what they stored in the browser.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { addReleasedBuild, assertKeptUntilReleased, contend, LEASE, openProfile, serve } from "./faults/index.mjs";
import { concurrencyIn, engines, sleep } from "./harness/index.mjs";

const browsers = {};
let server;
before(async () => {
  await addReleasedBuild();
  server = await serve(LEASE);
  for (const [engine, launch] of Object.entries(engines)) browsers[engine] = await launch();
});
after(() => Promise.all([server?.stop(), ...Object.values(browsers).map((browser) => browser.close())]));

/** A released page and one of today's, in a new profile. */
async function openBoth(t, own = server) {
  const profile = await openProfile(t, browsers.chromium, own);
  return [await profile.openReleased(), await profile.open()];
}

describe("a released page on today's arbiter", { concurrency: true }, () => {
  for (const [role, order] of Object.entries({ holds: (tabs) => tabs, waits: (tabs) => tabs.toReversed() })) {
    test(`${role} through a cut and a restart`, async (t) => {
      const own = await serve(LEASE);
      t.after(() => own.stop());
      const tabs = await contend(...order(await openBoth(t, own)));
      const restart = () => own.kill().then(own.start);
      for (const fault of [() => tabs.map((tab) => tab.proxy.cut()), restart]) {
        await fault();
        await Promise.all(tabs.map((tab) => tab.connected()));
        await sleep(1.5 * LEASE);
      }
      await assertKeptUntilReleased(...tabs);
    });
  }

  test("keeps its lock while frozen for three leases", async (t) => {
    const [holder, waiter] = await contend(...(await openBoth(t)));
    await holder.lifecycle("frozen");
    await sleep(3 * LEASE);
    await holder.lifecycle("active");
    await holder.until("resume");
    await sleep(LEASE);
    await assertKeptUntilReleased(holder, waiter);
  });

  test("keeps its lock while blocked for three leases", async (t) => {
    const [holder, waiter] = await contend(...(await openBoth(t)));
    await holder.act("block", 3 * LEASE);
    await holder.until("unblocked");
    await sleep(LEASE);
    await assertKeptUntilReleased(holder, waiter);
  });

  test("loses its lock when it is closed", async (t) => {
    const [holder, waiter] = await contend(...(await openBoth(t)));
    await holder.page.close();
    await waiter.until("granted");
  });

  test("gets the lock when today's holder is closed", async (t) => {
    const [holder, waiter] = await contend(...(await openBoth(t)).toReversed());
    await holder.page.close();
    await waiter.until("granted");
  });
});

async function storeJobs() {
  const hour = 3_600_000;
  await tabonce.once("retried", () => Promise.reject(new Error("first attempt"))).catch(() => {});
  await tabonce.once("forgotten", () => "old");
  await tabonce.forget("forgotten");
  const stop = new AbortController();
  const polling = tabonce.poll("polled", { every: hour, signal: stop.signal }, () => ["order"]);
  const polled = await new Promise((resolve) => tabonce.watch("polled", (value, { at }) => resolve({ value, at })));
  stop.abort();
  await polling;
  return {
    done: await tabonce.once("報告", () => ({ text: "naïve 😀", list: [1, null] })),
    empty: await tabonce.once("empty", { retention: hour }, () => {}),
    cached: await tabonce.refresh("cached", { maxAge: hour }, () => 1.25),
    polled,
  };
}

async function readJobs() {
  const again = () => "ran again";
  return {
    done: await tabonce.once("報告", again),
    empty: await tabonce.once("empty", again),
    cached: await tabonce.refresh("cached", { maxAge: 3_600_000 }, again),
    polled: await new Promise((resolve) => tabonce.watch("polled", (value, { at }) => resolve({ value, at }))),
    attempt: (await tabonce.once("retried", ({ attempt }) => attempt)).value,
    forgotten: (await tabonce.once("forgotten", again)).value,
  };
}

function readScope() {
  return new Promise((resolve) => {
    indexedDB.open("tabonce.scope").onsuccess = ({ target: { result: db } }) => {
      db.transaction("records").objectStore("records").get("id").onsuccess = ({ target }) => resolve(target.result);
      db.close();
    };
  });
}

for (const engine of Object.keys(engines)) {
  describe(`in ${engine}, IndexedDB as a released page left it opens whole`, {
    concurrency: concurrencyIn(engine),
  }, () => {
    for (const backEnd of ["native", "server"]) {
      test(`on ${backEnd} locks`, async (t) => {
        const profile = await openProfile(t, browsers[engine], server, backEnd);
        const released = await profile.openReleased();
        const { done, empty, cached, polled } = await released.page.evaluate(storeJobs);
        assert.deepEqual([done.ran, empty.ran, cached.ran], [true, true, true]);
        const scope = backEnd === "server" && (await released.page.evaluate(readScope));
        await released.page.close();

        const today = await profile.open();
        assert.deepEqual(await today.page.evaluate(readJobs), {
          done: { ...done, ran: false },
          empty: { ...empty, ran: false },
          cached: { ...cached, ran: false },
          polled,
          attempt: 2,
          forgotten: "ran again",
        });
        if (backEnd === "native") return;
        assert.match(scope, /^[0-9a-f]{32}$/);
        assert.equal(await today.page.evaluate(readScope), scope);
      });
    }
  });
}
