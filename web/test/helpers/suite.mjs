import assert from "node:assert/strict";
import { after, afterEach, before } from "node:test";
import { ORIGINS, usualRoutes } from "../fixture/index.mjs";
import { engines, openTab, snapshot, startSite } from "../harness/index.mjs";

/**
 * Opens five tabs at one origin, for the tests of the enclosing `describe` to share. The first two are `a` and `b`.
 * A test fails if it leaves an error in any of their consoles.
 */
export function setUpSuite(fixture, backend, engine = "chromium") {
  const origin = ORIGINS[backend];
  let site, browser;
  const suite = {
    fixture,
    backend,
    /** The number of requests to /post. */
    posts: 0,
    inAll: (...args) => Promise.all(suite.tabs.map((tab) => tab.evaluate(...args))),
    /** Steals a lock in tab b, and releases it. */
    steal: (name) => suite.b.evaluate((name) => navigator.locks.request(name, { steal: true }, () => {}), name),
    /** A further tab, which is closed when the test ends. */
    newTab: (t, at = site) => fixture.tab(t, at[origin], browser),
  };
  before(async () => {
    browser = engine === "chromium" ? fixture.browser : await engines[engine]();
    site = await startSite(fixture.server.port, {
      ...usualRoutes,
      "/hang": () => {},
      "/post": (_, res) => res.end(`${++suite.posts}`),
    });
    suite.tabs = [];
    while (suite.tabs.length < 5) suite.tabs.push(await openTab(browser, site[origin]));
    await Promise.all(suite.tabs.map(snapshot));
    [suite.a, suite.b] = suite.tabs;
  });
  afterEach(async () => {
    assert.deepEqual(
      suite.tabs.flatMap((tab) => tab.errors.splice(0)),
      [],
    );
    assert.deepEqual((await suite.inAll(() => unhandled.splice(0))).flat(), []);
  });
  after(async () => {
    await (engine === "chromium" ? Promise.all(suite.tabs.map((tab) => tab.close())) : browser.close());
    site.close();
  });
  return suite;
}
