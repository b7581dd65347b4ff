import assert from "node:assert/strict";
import { setLifecycle, snapshot, waitFor } from "../harness/index.mjs";

/** A tab with pages/tab.html. It runs the actions of pages/actions.js, and each step that they take leaves a note. */
export class Tab {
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

  /** What has happened to the tab's requests, in order. */
  async history() {
    const notes = await this.notes("granted", "cancelled", "released", "rejected", "leading", "stopped");
    return notes.map((note) => note.what);
  }

  /** Waits for the nth note of a kind, across any navigation. */
  until(what, nth = 1) {
    return waitFor(`note ${nth} of "${what}"`, async () => (await this.notes(what).catch(() => []))[nth - 1]);
  }

  untilWaiting() {
    return waitFor("a request to be queued", async () => (await this.connected()).pending.length);
  }

  /** Whether the lock is free. */
  tryLock(name) {
    return this.page.evaluate((n) => navigator.locks.request(n, { ifAvailable: true }, Boolean), name);
  }

  connected() {
    return snapshot(this.page);
  }

  lifecycle(state) {
    return setLifecycle(this.page, state);
  }
}

/** The page may be gone before it has answered the call that sends it away. */
async function navigate(tab, go) {
  try {
    await tab.page.evaluate(go);
  } catch (error) {
    if (!/context was destroyed/.test(error.message)) throw error;
  }
}

export async function leave(tab) {
  if (!tab.page.mustNavigateByDriver) return navigate(tab, () => location.assign("/elsewhere.html"));
  return tab.page.goto(`${await tab.page.evaluate(() => location.origin)}/elsewhere.html`);
}

export const goBack = (tab) =>
  tab.page.mustNavigateByDriver ? tab.page.goBack() : navigate(tab, () => history.back());

export async function leaveForTheCache(tab) {
  await tab.page.bringToFront();
  await leave(tab);
  assert.equal((await tab.until("pagehide")).detail, true, "the page did not go into the back/forward cache");
  await waitFor("the next page", async () => (await tab.page.title().catch(() => "")) === "elsewhere");
}

/** Deletes every database, and gives their number. */
export const deleteDatabases = (tab) =>
  tab.page.evaluate(async () => {
    const remove = ({ name }) =>
      new Promise((onsuccess, onerror) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess, onerror }));
    return (await Promise.all((await indexedDB.databases()).map(remove))).length;
  });
