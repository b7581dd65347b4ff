// Faults that make a live holder look dead. None of them may let another tab in.

import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import {
  assertKeptUntilReleased,
  contend,
  deleteDatabases,
  LEASE,
  openProfile,
  profileOf,
  serve,
} from "./faults/index.mjs";
import {
  engines,
  launchChromium,
  launchFirefox,
  openTab,
  sleep,
  startCaddy,
  startProxy,
  tempDir,
  waitFor,
} from "./harness/index.mjs";

let chromium, server;
before(async () => {
  [chromium, server] = await Promise.all([launchChromium(), serve(LEASE)]);
});
after(() => Promise.all([chromium?.close(), server?.stop()]));

/** Starts something that is stopped when the test ends. */
async function own(t, starting) {
  const started = await starting;
  t.after(() => (started.stop ?? started.close).call(started));
  return started;
}

const behindCaddy = async (t, arbiter = server) => {
  const caddy = await own(t, startCaddy(arbiter.port));
  return [caddy, await openProfile(t, chromium, { ...server, port: caddy.port })];
};

/** Ways to keep a page from running. Each returns what ends it. */
const pauses = {
  async frozen(tab) {
    await tab.lifecycle("frozen");
    return () => tab.lifecycle("active").then(() => tab.until("resume"));
  },
  async "showing confirm()"(tab) {
    const showing = new Promise((resolve) => tab.page.once("dialog", resolve));
    await tab.page.bringToFront();
    await tab.page.evaluate(() => void setTimeout(() => confirm("Stay?")));
    const dialog = await showing;
    return () => dialog.accept();
  },
};

async function emptyTheDataFolder(arbiter) {
  await arbiter.kill();
  rmSync(arbiter.data, { recursive: true });
  await arbiter.start();
}

describe("the arbiter or a proxy restarts", { concurrency: 3 }, () => {
  for (const [paused, pause] of Object.entries(pauses)) {
    test(`Caddy reloads while the holder is ${paused}`, async (t) => {
      const [caddy, profile] = await behindCaddy(t);
      const [holder, waiter] = await profile.holderAndWaiter();
      const sockets = waiter.proxy.accepted;
      const resume = await pause(holder);
      await caddy.reload();
      await waitFor("the waiter to reconnect", () => waiter.proxy.accepted > sockets);
      await sleep(2 * LEASE);
      await resume();
      await assertKeptUntilReleased(holder, waiter);
    });

    test(`the arbiter restarts while the holder is ${paused}`, async (t) => {
      const arbiter = await own(t, serve(LEASE));
      const [holder, waiter] = await (await openProfile(t, chromium, arbiter)).holderAndWaiter();
      const resume = await pause(holder);
      await arbiter.kill();
      await arbiter.start();
      await waiter.connected();
      assert.deepEqual([await waiter.tryLock("lock"), await waiter.tryLock("free")], [false, true]);
      await sleep(2 * LEASE);
      await resume();
      await assertKeptUntilReleased(holder, waiter);
    });
  }

  test("Caddy reloads in front of 14 idle holders that are 200 ms away", async (t) => {
    const [caddy, profile] = await behindCaddy(t, await own(t, serve()));
    const tab = await profile.open();
    tab.proxy.delay = 100;
    // Each worker has a socket of its own, and a browser opens one at a time.
    for (let i = 0; i < 14; i++) await tab.act("inWorker", "holdOwn");
    await tab.until("granted", 14);
    const waiter = await profile.open();
    await waiter.page.evaluate(async () => {
      for (const { name } of (await navigator.locks.query()).held) navigator.locks.request(name, () => note("granted"));
    });
    const sockets = tab.proxy.accepted;
    await caddy.reload();
    await waitFor("all to reconnect", () => tab.proxy.accepted >= sockets + 14 && tab.proxy.webSockets().length >= 14);
    await sleep(LEASE);
    const { held, pending } = await waiter.connected();
    assert.deepEqual([held.length, pending.length, await waiter.history()], [14, 14, []]);
    assert.deepEqual(await tab.notes("rejected"), []);
  });

  test("the arbiter restarts on an empty data folder", async (t) => {
    const arbiter = await own(t, serve(LEASE));
    const [holder, waiter] = await (await openProfile(t, chromium, arbiter)).holderAndWaiter();
    await emptyTheDataFolder(arbiter);
    await waiter.connected();
    await waiter.untilWaiting();
    await assertKeptUntilReleased(holder, waiter);
  });

  test("it does so while the holder is frozen, and a new tab opens", async (t) => {
    const arbiter = await own(t, serve(LEASE));
    const profile = await openProfile(t, chromium, arbiter);
    const [holder, waiter] = await profile.holderAndWaiter();
    const thaw = await pauses.frozen(holder);
    await emptyTheDataFolder(arbiter);
    await assert.rejects((await profile.open()).tryLock("lock"), /another lock store/);
    await thaw();
    await waiter.connected();
    await assertKeptUntilReleased(holder, waiter);
  });

  test("a frozen tab with no requests does not hold up the move to an empty store", async (t) => {
    const arbiter = await own(t, serve(LEASE));
    const profile = await openProfile(t, chromium, arbiter);
    const [leader, follower] = await profile.holderAndWaiter(["lead"]);
    await pauses.frozen(leader);
    await follower.until("leading");
    await emptyTheDataFolder(arbiter);
    await follower.connected();
    assert.deepEqual([await follower.tryLock("free"), await follower.history()], [true, ["leading"]]);
  });

  test("two arbiters with a store each are behind one address", async (t) => {
    const arbiters = await Promise.all([own(t, serve(LEASE)), own(t, serve(LEASE))]);
    let turn = 0;
    const balancer = await own(
      t,
      startProxy(() => arbiters[turn++ % 2].port),
    );
    const profile = await openProfile(t, chromium, { ...server, port: balancer.port });
    const [holder, waiter] = await contend(await profile.open(), await profile.open());
    assert.match(arbiters[0].output + arbiters[1].output, /ERROR.*do not share a store/);
    holder.proxy.cut();
    await waitFor("the holder to come back to its store", () => turn >= 5);
    await assertKeptUntilReleased(holder, waiter);
  });
});

describe("a holder is cut off alone", { concurrency: true }, () => {
  for (const fault of ["stall", "refuse"]) {
    test(`(${fault}) the waiter waits until the callback has ended, and no longer`, async (t) => {
      const [holder, waiter] = await (await openProfile(t, chromium, server)).holderAndWaiter();
      holder.proxy[fault]();
      await sleep(3 * LEASE);
      await assertKeptUntilReleased(holder, waiter); // with the holder still cut off
    });
  }

  test("a Go holder is not cancelled", async (t) => {
    const [holder, waiter] = await (await openProfile(t, chromium, server)).holderAndWaiter(["holdInGo"], ["hold"]);
    await holder.page.bringToFront();
    holder.proxy.stall();
    await sleep(3 * LEASE);
    assert.deepEqual([await holder.history(), await waiter.history()], [["granted"], []]);
  });

  test("a copy of its profile neither takes it for dead nor waits for it", async (t) => {
    const [first, second] = [tempDir(), tempDir()];
    const launch = async (userDataDir) => profileOf(t, await own(t, launchChromium({ userDataDir })), server);
    const seeding = await launchChromium({ userDataDir: first });
    await (await profileOf(t, seeding, server).open()).connected();
    await seeding.close();
    cpSync(first, second, { recursive: true });

    const [holder, waiter] = await (await launch(first)).holderAndWaiter();
    holder.proxy.refuse();
    const copy = await (await launch(second)).open();
    await copy.act("hold");
    await copy.until("granted");
    holder.proxy.heal();
    await assertKeptUntilReleased(holder, waiter);
  });
});

for (const [engine, launch] of Object.entries(engines)) {
  test(`in ${engine}, code that deletes every database finishes, and lets nobody in`, async (t) => {
    const profile = profileOf(t, await own(t, launch()), server);
    const [holder, waiter] = await profile.holderAndWaiter();
    holder.proxy.refuse(); // so that the waiter is checking on it all the while
    for (const tabs of [[waiter], [holder], [holder, waiter]]) {
      assert.ok(Math.max(...(await Promise.all(tabs.map(deleteDatabases)))) > 0);
      await waiter.connected();
    }
    const late = await profile.open();
    await late.connected();
    assert.equal(await late.tryLock("lock"), false);
    holder.proxy.heal();
    await assertKeptUntilReleased(holder, waiter);
  });
}

test("a tab that opens while a deletion waits for a frozen holder shares the holder's scope", async (t) => {
  const context = await own(t, chromium.createBrowserContext());
  const profile = profileOf(t, context, server);
  const holder = await profile.open();
  await holder.act("hold");
  await holder.until("granted");
  const thaw = await pauses.frozen(holder);
  const outsider = await openTab(context, `${server.insecure}/elsewhere.html`);
  await outsider.evaluate(() => void indexedDB.deleteDatabase("tabonce.scope"));
  const waiter = await profile.open();
  await waiter.act("hold");
  await waitFor("the waiter's socket", () => waiter.proxy.webSockets().length);
  await thaw();
  await waiter.connected();
  await assertKeptUntilReleased(holder, waiter);
});

test("in Firefox, the holder stops its page loading and is then busy", async (t) => {
  const [holder, waiter] = await profileOf(t, await own(t, launchFirefox()), server).holderAndWaiter();
  const sockets = holder.proxy.accepted;
  await holder.page.evaluate((ms) => {
    stop();
    actions.block(ms);
  }, 2 * LEASE);
  await holder.until("unblocked");
  await waitFor("the socket to be replaced", () => holder.proxy.accepted > sockets);
  await assertKeptUntilReleased(holder, waiter);
});
