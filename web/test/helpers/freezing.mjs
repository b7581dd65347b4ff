// Jobs in and beside frozen tabs. Only Chromium's driver can freeze a tab.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setLifecycle } from "../harness/index.mjs";

export function testFreezing(suite) {
  for (const [helper, options] of Object.entries({ once: {}, refresh: { maxAge: 60_000 } })) {
    test(`takeoverAfter gets ${helper} past a frozen tab, whose caller still gets its value`, async (t) => {
      const { b } = suite;
      const frozen = await suite.newTab(t);
      const start = (helper, options) =>
        begin("job", outcome(tabonce[helper](`frozen ${helper}`, options, gated("job"))));
      await frozen.evaluate(start, helper, options);
      await setLifecycle(frozen, "frozen");
      const takeOver = (helper, options) =>
        tabonce[helper](`frozen ${helper}`, { ...options, takeoverAfter: 200, waitTimeout: 20_000 }, () => "b");
      assert.equal((await b.evaluate(takeOver, helper, options)).value, "b");
      await setLifecycle(frozen, "active");
      const late = await frozen.evaluate(() => pass("job end", "late") ?? running);
      assert.match(`${late.error} ${late.ran} ${late.returned}`, /^(LockStolen|Superseded)Error true late$/);
      assert.equal((await b.evaluate(takeOver, helper, options)).value, "b");
    });
  }

  test("a leader whose lock is stolen queues again, and steps down within a freeze event", async (t) => {
    const { b } = suite;
    const a = await suite.newTab(t); // not a shared tab, since Chromium logs an error for the socket that a thaw closes
    await a.evaluate(() => {
      self.reasons = [];
      const job = ({ signal }) =>
        reasons.length === 2 ||
        pass(`term ${reasons.length}`) ||
        aborted(signal).then((reason) => reasons.push(reason.name) && Promise.reject(reason));
      self.done = tabonce.lead("robbed", job);
      return gate("term 0");
    });
    await suite.steal("robbed");
    await a.evaluate(() => gate("term 1"));
    await setLifecycle(a, "frozen");
    await b.evaluate(() => navigator.locks.request("robbed", () => {}));
    await setLifecycle(a, "active");
    assert.deepEqual(await a.evaluate(() => done.then(() => reasons)), ["LockStolenError", "LockLostError"]);
  });

  test("a frozen watcher holds up no other tab's job, and catches up when it thaws", async (t) => {
    const { b } = suite;
    const refresh = (value) => tabonce.refresh("thaw", { maxAge: 0, signal: AbortSignal.timeout(20_000) }, () => value);
    const watcher = await suite.newTab(t);
    await b.evaluate(refresh, "first");
    await watcher.evaluate(() => tabonce.watch("thaw", pass) && gate("first"));
    await setLifecycle(watcher, "frozen");
    for (const value of ["second", "third"]) await b.evaluate(refresh, value);
    await setLifecycle(watcher, "active");
    await watcher.evaluate(() => gate("third"));
  });

  test("a page that is frozen amid reads and writes holds up no other tab's job, and loses none of its own", async (t) => {
    const { b } = suite;
    const tab = await suite.newTab(t);
    await tab.evaluate(() => {
      const busy = async (key, maxAge) => {
        while (!self.enough) await tabonce.refresh(key, { maxAge }, ({ previous = 0 }) => previous + 1);
      };
      self.done = Promise.all([busy("reads", 1e6), busy("writes 1", 0), busy("writes 2", 0)]);
      return new Promise((resolve) => tabonce.watch("writes 2", resolve));
    });
    for (let round = 0; round < 5; round++) {
      await setLifecycle(tab, "frozen");
      await b.evaluate(() => tabonce.refresh("other", { maxAge: 0, signal: AbortSignal.timeout(20_000) }, () => {}));
      await setLifecycle(tab, "active");
      await tab.evaluate(() => tabonce.refresh("writes 1", { maxAge: 0 }, () => 0));
    }
    await tab.evaluate(() => Object.assign(self, { enough: true }).done);
  });
}
