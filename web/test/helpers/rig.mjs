import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { launchChromium, openTab, root, startFront, startServer } from "../harness/index.mjs";

export const loader = '<script src="/tabonce/tabonce.js"></script>';
export const page = (html = loader, headers = {}) => ({
  body: `<!doctype html><title>test</title><script src="/tools.js"></script>${html}`,
  headers,
});
export const script = (body) => ({ type: "text/javascript", body });
export const usualRoutes = { "/": page(), "/tools.js": script(readFileSync(join(import.meta.dirname, "tools.js"))) };

/** One devserver and one Chromium for the tests of a file. */
export function setUpRig() {
  const rig = {
    /** A new origin on each back end, so with storage and locks of its own. It serves a page with the loader at "/". */
    async site(t, routes = {}, port = rig.server.port) {
      const front = await startFront(port, { ...usualRoutes, ...routes });
      t.after(front.close);
      return front;
    },
    async tab(t, url, browser = rig.browser) {
      const tab = await openTab(browser, url);
      t.after(() => tab.isClosed() || tab.close());
      return tab;
    },
    tabs: (t, url, count) => Promise.all(Array.from({ length: count }, () => rig.tab(t, url))),
  };
  before(async () => {
    const starting = [startServer({ pages: join(root, "web/test") }), launchChromium({ throttle: false })];
    [rig.server, rig.browser] = await Promise.all(starting);
  });
  after(() => Promise.all([rig.browser.close(), rig.server.stop()]));
  return rig;
}

/** Waits in the tab until that many requests are pending, for any names. */
export const pending = (tab, count) =>
  tab.evaluate((n) => until(async () => (await navigator.locks.query()).pending.length === n), count);

export async function setLifecycle(tab, state) {
  tab.session ??= await tab.createCDPSession();
  await tab.session.send("Page.setWebLifecycleState", { state });
}

export async function crash(tab) {
  const crashed = new Promise((resolve) => tab.once("error", resolve));
  (await tab.createCDPSession()).send("Page.crash").catch(() => {}); // it never answers
  await crashed;
}

/** Everything in the origin's IndexedDB, as a "key: value" text for each entry. */
export const storedText = (tab) =>
  tab.evaluate(async () => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const entries = [];
    for (const { name } of await indexedDB.databases()) {
      if (!name.startsWith("tabonce.jobs")) continue;
      const db = await result(indexedDB.open(name));
      const store = db.transaction("records").objectStore("records");
      const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
      entries.push(...keys.map((key, i) => `${key}: ${new TextDecoder().decode(values[i])}`));
      db.close();
    }
    return entries;
  });
