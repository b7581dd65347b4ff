import { waitFor } from "./wait.mjs";

/** Waits until the tab's back end answers, and gives its snapshot. A query fails if connecting takes over 3 s. */
export const snapshot = (tab) =>
  waitFor("a snapshot", () => tab.evaluate(() => navigator.locks.query().catch(() => false)));

/** Makes a Chromium tab "frozen" or "active". */
export async function setLifecycle(tab, state) {
  tab.session ??= await tab.createCDPSession();
  await tab.session.send("Page.setWebLifecycleState", { state });
}

/** Kills a Chromium tab's process. */
export async function crash(tab) {
  const crashed = new Promise((resolve) => tab.once("error", resolve));
  (await tab.createCDPSession()).send("Page.crash").catch(() => {}); // it never answers
  await crashed;
}
