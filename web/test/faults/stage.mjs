// The stage on which faults happen: one server and one browser, and a profile for each test.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import {
  buildGo,
  openTab,
  releasedAssets,
  root,
  startFront,
  startProxy,
  startServer,
  tempDir,
  waitFor,
} from "../harness/index.mjs";

export const LEASE = 2_000;
/** A lease that outlasts any test's patience, so that no test passes because it ran out. */
export const ENDLESS_LEASE = 120_000;
export const BACK_ENDS = ["native", "server", "local"];

let pages;
async function buildPages() {
  const dir = tempDir();
  cpSync(join(root, "web/test/faults/pages"), dir, { recursive: true });
  cpSync(await buildGo("./web/test/faults/holder", { wasm: true }), join(dir, "holder.wasm"));
  return dir;
}

/** Any origin is admitted, so that each tab can reach the arbiter through a proxy of its own. */
export async function serve(lease) {
  pages ??= buildPages();
  return startServer({ pages: await pages, lease, args: ["-origins", "*"] });
}

/** Lets `openReleased` work, on every server of this process. */
export async function addReleasedBuild() {
  pages ??= buildPages();
  cpSync(await releasedAssets(), join(await pages, "released"), { recursive: true });
}

class Tab {
  constructor(page, proxy) {
    this.page = page;
    this.proxy = proxy;
  }

  act(action, ...args) {
    return this.page.evaluate((name, rest) => actions[name](...rest), action, args);
  }

  async notes(...kinds) {
    const notes = await this.page.evaluate(() => JSON.parse(sessionStorage.notes ?? "[]"));
    return notes.filter((note) => kinds.includes(note.what));
  }

  /** The course of the tab's requests, in words. */
  async story() {
    const notes = await this.notes("granted", "cancelled", "released", "rejected", "leading", "stopped");
    return notes.map((note) => note.what);
  }

  /** Waits for the nth note of a kind, across any navigation. */
  until(what, nth = 1) {
    return waitFor(`note ${nth} of "${what}"`, async () => (await this.notes(what).catch(() => []))[nth - 1]);
  }

  untilWaiting() {
    return waitFor("a request to be queued", () =>
      this.page.evaluate(async () => (await navigator.locks.query()).pending.length),
    );
  }

  /** Whether the lock is free. */
  tryLock(name) {
    return this.page.evaluate((n) => navigator.locks.request(n, { ifAvailable: true }, Boolean), name);
  }

  /** Waits until the arbiter answers, and gives its snapshot. */
  connected() {
    return waitFor("an answer", () => this.page.evaluate(() => navigator.locks.query().catch(() => false)));
  }

  async lifecycle(state) {
    this.session ??= await this.page.createCDPSession();
    await this.session.send("Page.setWebLifecycleState", { state });
  }
}

/** A new profile in the browser, which is closed when the test ends. */
export async function openProfile(t, browser, server, backEnd = "server") {
  const context = await browser.createBrowserContext();
  t.after(() => context.close());
  return profileOf(t, context, server, backEnd);
}

export function profileOf(t, context, server, backEnd = "server") {
  const front = backEnd === "local" && startFront(server.port);
  t.after(async () => (await front).close?.());
  async function open(path) {
    const origin = { native: server.secure, server: server.insecure, local: (await front).local }[backEnd];
    const proxy = await startProxy(server.port);
    t.after(proxy.close);
    const page = await openTab(context, `${origin}/${path}?arbiter=${proxy.insecure}/tabonce/ws`);
    assert.equal(await page.evaluate(() => isSecureContext), backEnd === "native");
    return new Tab(page, proxy);
  }
  return {
    open: () => open("tab.html"),
    /** A tab that runs the first release. */
    openReleased: () => open("released.html"),
    holderAndWaiter: async (hold, wait) => contend(await open("tab.html"), await open("tab.html"), hold, wait),
  };
}

/** Has one tab take the lock by the given action, and another wait for it. */
export async function contend(holder, waiter, hold = ["hold"], wait = [hold.at(-1)]) {
  await waiter.page.evaluate(() => navigator.locks.query()); // starts up before a short lease is at stake
  await holder.act(...hold);
  await holder.until(hold.includes("lead") ? "leading" : "granted");
  await waiter.act(...wait);
  await waiter.untilWaiting();
  return [holder, waiter];
}

/** The page may be gone before it has answered the call that sends it away. */
async function navigate(tab, go) {
  try {
    await tab.page.evaluate(go);
  } catch (error) {
    if (!/context was destroyed/.test(error.message)) throw error;
  }
}
export const leave = (tab) => navigate(tab, () => location.assign("/elsewhere.html"));
export const goBack = (tab) => navigate(tab, () => history.back());

export async function leaveForTheCache(tab) {
  await tab.page.bringToFront();
  await leave(tab);
  assert.equal((await tab.until("pagehide")).detail, true, "the page did not go into the back/forward cache");
  await waitFor("the next page", async () => (await tab.page.title().catch(() => "")) === "elsewhere");
}

/** Checks that the holder has held all along, and can still hand over. */
export async function assertKeptUntilReleased(holder, waiter) {
  assert.deepEqual([await holder.story(), await waiter.story()], [["granted"], []]);
  await holder.act("release");
  await Promise.all([holder.until("released"), waiter.until("granted")]);
}

/** Deletes every database, and gives their number. */
export const signOut = (tab) =>
  tab.page.evaluate(async () => {
    const remove = ({ name }) =>
      new Promise((onsuccess, onerror) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess, onerror }));
    return (await Promise.all((await indexedDB.databases()).map(remove))).length;
  });
