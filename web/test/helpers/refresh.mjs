// refresh, poll and watch: values that are kept up to date.

import assert from "node:assert/strict";
import { test } from "node:test";
import { waitFor } from "../harness/index.mjs";

export function testRefresh(suite) {
  test("refresh on a polled key gets the leader's next poll, or its failure", async () => {
    const { a, b } = suite;
    await a.evaluate(() => {
      self.stop = new AbortController();
      const job = ({ previous = 0 }) => (previous === 2 ? Promise.reject(new Error("mine")) : previous + 1);
      self.done = tabonce.poll("asked", { every: 3_600_000, signal: stop.signal }, job);
      return new Promise((resolve) => tabonce.watch("asked", resolve));
    });
    const refresh = () => outcome(tabonce.refresh("asked", { maxAge: 0, waitTimeout: 20_000 }, () => "wrong"));
    assert.equal((await b.evaluate(refresh)).value?.value, 2);
    const { error, message } = await a.evaluate(refresh);
    assert.match(`${error}: ${message}`, /^PollFailedError: .*mine/);
    await a.evaluate(() => stop.abort() ?? done);
  });

  test("refresh runs once for each expiry, and hands on the previous value", async () => {
    const { a, b, inAll } = suite;
    const refresh = (maxAge) =>
      tabonce.refresh("cache", { maxAge }, (run) => {
        run.previous ??= 0;
        return run.previous + 1;
      });
    const results = await inAll(refresh, 60_000);
    assert.deepEqual(results.map(({ ran, value, stale }) => [ran, value, stale]).sort(), [
      ...Array(4).fill([false, 1, false]),
      [true, 1, false],
    ]);
    await waitFor("a millisecond to pass", () => Date.now() > results[0].at + 1);
    assert.equal((await b.evaluate(refresh, 1)).value, 2);
    assert.equal((await a.evaluate(() => tabonce.refresh("cache", { maxAge: Infinity }, () => "wrong"))).ran, false);
  });

  test("a refresh that will not wait gets the old value, marked stale", async () => {
    const { a, b } = suite;
    const impatient = () => tabonce.refresh("stale", { maxAge: 0, ifAvailable: true }, () => "wrong");
    const start = (name) => begin(name, tabonce.refresh("stale", { maxAge: 0 }, gated(name)));
    await a.evaluate(start, "old");
    assert.deepEqual(await b.evaluate(impatient), { ran: false, stale: true });
    const { at } = await a.evaluate(() => pass("old end", "old") ?? running);
    await a.evaluate(start, "new");
    assert.deepEqual(await b.evaluate(impatient), { ran: false, value: "old", at, stale: true });
    await a.evaluate(() => pass("new end") ?? running);
  });

  test("poll runs in one tab, outlives a failure, and every watcher sees its values move forward", async (t) => {
    const { inAll } = suite;
    await inAll(() => {
      self.stop = new AbortController();
      self.seen = [];
      self.polled = [];
      self.unwatch = tabonce.watch("orders", (value) => seen.push(value));
      self.done = tabonce.poll("orders", { every: 20, signal: stop.signal }, ({ previous = 0 }) => {
        if (previous === 2 && !localStorage.failed) {
          localStorage.failed = "once";
          throw new Error("a passing fault");
        }
        polled.push(previous + 1);
        return previous + 1;
      });
    });
    await inAll(() => until(() => seen.at(-1) >= 5));
    await inAll(() => stop.abort() ?? unwatch() ?? done);
    for (const seen of await inAll(() => seen))
      assert.ok(
        seen.every((value, i) => i === 0 || value > seen[i - 1]),
        `${seen}`,
      );
    const polled = (await inAll(() => polled)).flat().filter((n) => n <= 5);
    assert.deepEqual(polled.sort(), [1, 2, 3, 4, 5]);

    const late = await suite.newTab(t);
    const [value, { at }] = await late.evaluate(
      () => new Promise((resolve) => tabonce.watch("orders", (...args) => resolve(args))),
    );
    assert.ok(value >= 5 && at <= Date.now());
  });

  test("a poll that fell due while the machine slept is made on waking", async (t) => {
    const tab = await suite.newTab(t);
    await tab.evaluate(() => {
      self.polls = 0;
      tabonce.poll("sleep", { every: 3_600_000 }, () => ++polls);
      return new Promise((resolve) => tabonce.watch("sleep", resolve));
    });
    // Sleep moves the wall clock on, but not timers or performance.now().
    await tab.evaluate(() => {
      const { getTime } = Date.prototype;
      Date.prototype.getTime = function () {
        return getTime.call(this) + 3_600_000;
      };
    });
    await waitFor("the second poll", () => tab.evaluate(() => polls === 2));
  });

  test("takeoverAfter moves the lead from a tab whose poll ignores its signal", async () => {
    const { a, b } = suite;
    await a.evaluate(() => {
      self.stop = new AbortController();
      self.done = tabonce.poll("stuck", { every: 20, signal: stop.signal }, gated("stuck"));
      return gate("stuck started");
    });
    await b.evaluate(() => {
      self.stop = new AbortController();
      self.done = tabonce.poll("stuck", { every: 20, takeoverAfter: 200, signal: stop.signal }, () => "b");
      return new Promise((resolve) => tabonce.watch("stuck", resolve));
    });
    await a.evaluate(() => stop.abort() ?? pass("stuck end", "a") ?? done);
    await b.evaluate(() => stop.abort() ?? done);
    assert.equal((await a.evaluate(() => tabonce.refresh("stuck", { maxAge: 60_000 }, () => "wrong"))).value, "b");
  });

  test("poll, lead and watch outlast a failed download and a failed first read, and report them", async (t) => {
    const flaky = await suite.fixture.site(t);
    const tab = await suite.newTab(t, flaky);
    await tab.evaluate(() => {
      const failOnce = (object, method, error) => {
        const real = object[method];
        object[method] = function (...args) {
          if (method === "get" && !`${args[0]}`.startsWith("record/polled")) return real.apply(this, args);
          object[method] = real;
          throw error;
        };
      };
      failOnce(self, "fetch", new TypeError("offline"));
      failOnce(IDBObjectStore.prototype, "get", new DOMException("disk trouble", "NotReadableError"));
      self.failures = [];
      tabonce.onEvent(({ type, key, error }) => type === "failed" && failures.push(`${key}: ${error}`));
      self.calls = [tabonce.poll("polled", { every: 3_600_000 }, () => "polled"), tabonce.lead("led", () => {})];
      tabonce.watch("polled", (value) => pass("seen", value));
    });
    assert.equal(await tab.evaluate(() => Promise.race([calls[0], calls[1].then(() => gate("seen"))])), "polled");
    const failures = await tab.evaluate(() => failures.join("\n"));
    for (const report of [/^polled: LoadError.*offline/m, /^led: LoadError/m, /^polled: .*disk trouble/m])
      assert.match(failures, report);
  });
}
