// Values, services and outboxes in each engine, and in the back/forward cache.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { BACK_ENDS, ENDLESS_LEASE, goBack, leave, leaveForTheCache, openProfile, serve } from "./faults/index.mjs";
import { concurrencyIn, engines, waitFor } from "./harness/index.mjs";

let server;
before(async () => {
  server = await serve(ENDLESS_LEASE);
});
after(() => server?.stop());

function join(name) {
  self.heard = [];
  tabonce.onLeader("service", (leader) => heard.push(leader ? leader.local : "nobody"));
  if (name) tabonce.serve("service", () => ({ who: () => name, hang: () => new Promise(() => {}) }));
  return tabonce.call("service", "who");
}

for (const [engine, launch] of Object.entries(engines)) {
  describe(`in ${engine}`, { concurrency: concurrencyIn(engine) }, () => {
    let browser;
    before(async () => {
      browser = await launch();
    });
    after(() => browser?.close());

    for (const backEnd of BACK_ENDS) {
      test(`on ${backEnd} locks, a prefix is cleared, items are drained, and a leader that leaves is replaced`, async (t) => {
        const profile = await openProfile(t, browser, server, backEnd);
        const [a, b] = [await profile.open(), await profile.open()];
        const left = await a.page.evaluate(async () => {
          const keys = ["u", "u/", "u/\uffff", "u/😀", "u0"];
          await Promise.all(keys.flatMap((key) => [tabonce.set(key, key), tabonce.enqueue("outbox", key.length)]));
          await tabonce.clear("u/");
          return (await Promise.all(keys.map((key) => tabonce.get(key)))).flatMap((found) => found?.value ?? []);
        });
        assert.deepEqual(left, ["u", "u0"]);
        const drained = await b.page.evaluate(async () => {
          const [stop, items] = [new AbortController(), []];
          await tabonce.drain("outbox", { signal: stop.signal }, (item) => items.push(item) < 5 || stop.abort());
          return items;
        });
        assert.deepEqual(drained, [1, 2, 3, 4, 2]);

        assert.deepEqual([await a.page.evaluate(join, "a"), await b.page.evaluate(join, "b")], ["a", "a"]);
        await leave(a);
        const who = () => tabonce.call("service", "who", [], { retry: true });
        await waitFor("the other tab to answer", async () => (await b.page.evaluate(who)) === "b");
      });

      if (engine !== "chromium") continue;
      test(`on ${backEnd} locks, a caller that is back from the cache learns of the gap`, async (t) => {
        const profile = await openProfile(t, browser, server, backEnd);
        const [leader, caller] = [await profile.open(), await profile.open()];
        await leader.page.evaluate(join, "leader");
        await caller.page.evaluate(join);
        await caller.page.evaluate(() => void tabonce.call("service", "hang").catch(({ name }) => heard.push(name)));
        await leaveForTheCache(caller);
        await goBack(caller);
        assert.equal((await caller.until("pageshow", 2)).detail, true, "the page was not restored");
        await waitFor("the leader", () => caller.page.evaluate(() => heard.length === 4));
        assert.deepEqual(await caller.page.evaluate(() => heard.map(String).sort()), [
          "LeaderLostError",
          "false",
          "false",
          "nobody",
        ]);
      });
    }
  });
}
