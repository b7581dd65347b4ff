import assert from "node:assert/strict";
import { openTab, startProxy, startSite } from "../harness/index.mjs";
import { Tab } from "./tab.mjs";

export const BACK_ENDS = ["native", "server", "local"];

/** A new profile in the browser, which is closed when the test ends. */
export async function openProfile(t, browser, server, backEnd = "server") {
  const context = await browser.createBrowserContext();
  t.after(() => context.close());
  return profileOf(t, context, server, backEnd);
}

/** Opens tabs in an existing profile. Each reaches the arbiter through a proxy of its own; on local locks there is none. */
export function profileOf(t, context, server, backEnd = "server") {
  const site = backEnd === "local" && startSite(server.port);
  t.after(async () => (await site).close?.());
  async function open(path) {
    const origin = { native: server.secure, server: server.insecure, local: (await site).local }[backEnd];
    const proxy = await startProxy(server.port);
    t.after(proxy.close);
    const query = backEnd === "local" ? "" : `?arbiter=${proxy.insecure}/tabonce/ws`;
    const page = await openTab(context, `${origin}/${path}${query}`);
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
  await waiter.connected(); // so that its slow start does not use up the holder's short lease
  await holder.act(...hold);
  await holder.until(hold.includes("lead") ? "leading" : "granted");
  await waiter.act(...wait);
  await waiter.untilWaiting();
  return [holder, waiter];
}

/** Checks that the holder has held all along, and can still hand over. */
export async function assertKeptUntilReleased(holder, waiter) {
  assert.deepEqual([await holder.history(), await waiter.history()], [["granted"], []]);
  await holder.act("release");
  await Promise.all([holder.until("released"), waiter.until("granted")]);
}
