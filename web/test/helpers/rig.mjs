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
