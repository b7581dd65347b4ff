import assert from "node:assert/strict";
import { after, afterEach, before } from "node:test";
import { usualRoutes } from "../fixture/index.mjs";
import { openTab, startSite } from "../harness/index.mjs";

/**
 * Opens five tabs at one origin, for the tests of the enclosing `describe` to share. The first two are `a` and `b`.
 * A test fails if it leaves an error in any of their consoles.
 */
export function setUpSuite(fixture, backend, origin) {
  let site;
  const suite = {
    fixture,
    backend,
    /** Requests to /hang, which never answers. */
    hung: new Set(),
    /** The number of requests to /post. */
    posts: 0,
    inAll: (...args) => Promise.all(suite.tabs.map((tab) => tab.evaluate(...args))),
    /** Steals a lock in tab b, and releases it. */
    steal: (name) => suite.b.evaluate((name) => navigator.locks.request(name, { steal: true }, () => {}), name),
    /** A further tab, which is closed when the test ends. */
    newTab: (t, at = site) => fixture.tab(t, at[origin]),
  };
  before(async () => {
    site = await startSite(fixture.server.port, {
      ...usualRoutes,
      "/hang": (_, res) => suite.hung.add(res.on("close", () => suite.hung.delete(res))),
      "/post": (_, res) => res.end(`${++suite.posts}`),
    });
    suite.tabs = await Promise.all(Array.from({ length: 5 }, () => openTab(fixture.browser, site[origin])));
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
    await Promise.all(suite.tabs.map((tab) => tab.close()));
    site.close();
  });
  return suite;
}
