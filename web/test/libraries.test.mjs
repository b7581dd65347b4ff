// Two npm libraries that were written for native locks, unmodified, on the polyfill.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { loader, page, pending, script, setUpFixture } from "./fixture/index.mjs";
import { root, waitFor } from "./harness/index.mjs";

const fixture = setUpFixture();
const published = async (file) => script(await readFile(join(root, "node_modules", file)));

test("broadcast-channel elects one leader, and another when that one resigns or closes", async (t) => {
  const site = await fixture.site(t, {
    "/": page(`${loader}<script src="/library.js"></script>`),
    "/library.js": await published("broadcast-channel/dist/lib/browser.min.js"),
  });
  let tabs = await fixture.tabs(t, site.insecure, 3);
  for (const tab of tabs) {
    await tab.evaluate(() => {
      globalThis.elector = createLeaderElection(new BroadcastChannel2("election"));
      elector.awaitLeadership();
    });
  }
  for (const depose of [(tab) => tab.evaluate(() => elector.die()), (tab) => tab.close(), () => {}]) {
    // Without navigator.locks the library would elect by messages, and nothing would be pending.
    await pending(tabs[0], tabs.length - 1);
    const leaders = await waitFor("a leader", async () => {
      const leading = await Promise.all(tabs.map((tab) => tab.evaluate(() => elector.isLeader)));
      return leading.includes(true) && tabs.filter((_, i) => leading[i]);
    });
    assert.equal(leaders.length, 1);
    assert.equal(await tabs.at(-1).evaluate(() => elector.hasLeader()), true);
    assert.deepEqual(leaders[0].errors, []);
    await depose(leaders[0]);
    tabs = tabs.filter((tab) => tab !== leaders[0]);
  }
});

test("Supabase's navigatorLock", async (t) => {
  const folder = "@supabase/auth-js/dist/module/lib";
  const routes = {};
  for (const name of ["locks", "helpers", "constants", "errors", "base64url", "version"]) {
    routes[`/auth/${name}`] = await published(`${folder}/${name}.js`);
  }
  const site = await fixture.site(t, routes);
  const [a, b] = await fixture.tabs(t, site.insecure, 2);
  for (const tab of [a, b]) await tab.evaluate(async () => void Object.assign(globalThis, await import("/auth/locks")));
  const holdInA = (name, timeout) =>
    a.evaluate(
      (name, timeout) => {
        globalThis.holding = navigatorLock(name, timeout, gated(name)).catch(
          (error) => error.isAcquireTimeout && "robbed",
        );
        return gate(`${name} started`);
      },
      name,
      timeout,
    );

  await t.test("waits with a negative timeout", async () => {
    await holdInA("negative", -1);
    const waiting = b.evaluate(() => navigatorLock("negative", -1, async () => "b"));
    await pending(a, 1);
    await a.evaluate(() => pass("negative end", "a"));
    assert.deepEqual([await a.evaluate(() => holding), await waiting], ["a", "b"]);
  });

  await t.test("gives up at once with a zero timeout", async () => {
    const attempt = () =>
      navigatorLock("zero", 0, async () => "ran").catch((error) => error.isAcquireTimeout && "busy");
    await holdInA("zero", 0);
    assert.equal(await b.evaluate(attempt), "busy");
    await a.evaluate(() => pass("zero end") ?? holding);
    assert.equal(await b.evaluate(attempt), "ran");
  });

  await t.test("waits out a positive timeout, and then steals", async () => {
    await holdInA("positive", 60_000);
    assert.equal(await b.evaluate(() => navigatorLock("positive", 50, async () => "b")), "b");
    assert.equal(await a.evaluate(() => holding), "robbed");
  });
});
