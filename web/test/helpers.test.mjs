// The job helpers from JavaScript, on every back end.

import assert from "node:assert/strict";
import { after, afterEach, before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launchWebKit, openTab, startArbiter, startFront, startServer, tempDir, waitFor } from "./harness/index.mjs";
import { loader, page, pending, setUpRig, usualRoutes } from "./helpers/rig.mjs";

const rig = setUpRig();

for (const [backend, origin] of [
  ["native", "secure"],
  ["server", "insecure"],
  ["local", "local"],
]) {
  describe(backend, () => {
    /** Requests to an endpoint that never answers. */
    const hung = new Set();
    let posts = 0;
    let site;
    let tabs;
    let a;
    let b;
    const inAll = (...args) => Promise.all(tabs.map((tab) => tab.evaluate(...args)));
    const steal = (name) => b.evaluate((name) => navigator.locks.request(name, { steal: true }, () => {}), name);

    before(async () => {
      const hang = (_, res) => hung.add(res.on("close", () => hung.delete(res)));
      site = await startFront(rig.server.port, {
        ...usualRoutes,
        "/hang": hang,
        "/post": (_, res) => res.end(`${++posts}`),
      });
      tabs = await Promise.all(Array.from({ length: 5 }, () => openTab(rig.browser, site[origin])));
      [a, b] = tabs;
    });
    afterEach(async () => {
      assert.deepEqual(
        tabs.flatMap((tab) => tab.errors.splice(0)),
        [],
      );
      assert.deepEqual((await inAll(() => unhandled.splice(0))).flat(), []);
    });
    after(async () => {
      await Promise.all(tabs.map((tab) => tab.close()));
      site.close();
    });

    test("backend names the back end", async () => {
      assert.deepEqual(await inAll(() => tabonce.backend()), Array(5).fill(backend));
    });

    test("ifFree runs in one of five tabs, and tells the others plainly", async () => {
      await inAll(() => void tabonce.ifFree("free", gated("free")).then((result) => (self.result = result)));
      await waitFor("four tabs to skip", async () => (await inAll(() => self.result)).filter(Boolean).length === 4);
      await inAll(() => pass("free end", "mine") ?? until(() => self.result));
      const results = (await inAll(() => result)).sort((x, y) => y.ran - x.ran);
      assert.deepEqual(results, [{ ran: true, value: "mine" }, ...Array(4).fill({ ran: false })]);
    });

    test("ifFree passes on any value as it is", async () => {
      const same = await a.evaluate(async () => {
        const value = new Map();
        return (await tabonce.ifFree("any", undefined, () => value)).value === value;
      });
      assert.equal(same, true);
    });

    test("once runs in one of five tabs, and all get the stored value", async () => {
      const start = Date.now();
      const results = await inAll(() =>
        tabonce.once("日报", () => ({ id: Math.random(), when: new Date(0), text: "\ud800".length })),
      );
      assert.equal(results.filter((result) => result.ran).length, 1);
      for (const { value, at } of results) assert.deepEqual([value, at], [results[0].value, results[0].at]);
      assert.equal(results[0].value.when, "1970-01-01T00:00:00.000Z");
      assert.ok(start <= results[0].at && results[0].at <= Date.now());
    });

    test("a failed once leaves no marker, and the waiter tries with the same idempotency key", async () => {
      const first = await a.evaluate(() => {
        self.mine = new Error("mine");
        const job = ({ attempt, idempotencyKey }) =>
          pass("first", [attempt, idempotencyKey]) ?? gate("fail").then(() => Promise.reject(mine));
        self.failed = tabonce.once("日报 2", job).catch((error) => error === mine);
        return gate("first");
      });
      const second = b.evaluate(() =>
        tabonce.once("日报 2", ({ attempt, idempotencyKey }) => [attempt, idempotencyKey]),
      );
      await pending(a, 1);
      assert.equal(await a.evaluate(() => pass("fail") ?? failed), true);
      assert.match(first[1], /^[!-~]{1,255}$/);
      assert.deepEqual([first[0], (await second).value], [1, [2, first[1]]]);
    });

    test("forget, or the end of a retention, lets a job run again", async () => {
      const ran = await a.evaluate(async () => {
        const once = async (key, options) => (await tabonce.once(key, options, () => {})).ran;
        const forgotten = [
          await once("forget"),
          await once("forget"),
          await tabonce.forget("forget"),
          await once("forget"),
        ];
        await once("brief", { retention: 20 });
        await until(() => once("brief", { retention: 20 }));
        return forgotten.map(String);
      });
      assert.deepEqual(ran, ["true", "false", "undefined", "true"]);
    });

    test("values survive storage, and what JSON would empty is a TypeError for a job that is done", async () => {
      const values = `[undefined, null, 0, "", false, "\\ufeff\\ud800\\0", [[], {}], "x".repeat(1e6)]`;
      const check = (values) =>
        Promise.all(
          // biome-ignore lint/security/noGlobalEval: these values cannot cross into the page any other way
          eval(values).map(async (value, i) => {
            const result = await tabonce.once(`value ${i}`, () => value);
            return "value" in result && JSON.stringify(result.value) === JSON.stringify(value) && result.ran;
          }),
        );
      assert.deepEqual(await a.evaluate(check, values), Array(8).fill(true));
      const stored = await b.evaluate(() =>
        Promise.all([0, 1, 5, 7].map((i) => tabonce.once(`value ${i}`, () => "wrong"))).then((all) =>
          all.map((r) => [r.ran, `${r.value}`.length]),
        ),
      );
      assert.deepEqual(stored, [
        [false, 9],
        [false, 4],
        [false, 3],
        [false, 1e6],
      ]);

      const errors = await a.evaluate(async () => {
        const cycle = {};
        cycle.self = cycle;
        const names = [];
        for (const value of [
          new Map([[1, 2]]),
          new Blob(["x"]),
          { in: [new Set()] },
          new Uint8Array(1),
          new Response(),
          new (class {
            #hidden = 1;
            get shown() {
              return this.#hidden;
            }
          })(),
          () => {},
          1n,
          cycle,
        ]) {
          const key = `unstorable ${names.length}`;
          const error = await tabonce.once(key, () => value).catch((error) => error);
          const again = await tabonce.once(key, () => "repeated");
          names.push([error.name, error.ran, error.value === value, again.ran, typeof again.value]);
        }
        return names;
      });
      assert.deepEqual(errors, Array(9).fill(["TypeError", true, true, false, "undefined"]));
    });

    for (const [helper, options] of Object.entries({ once: {}, refresh: { maxAge: 60_000 } })) {
      test(`${helper} posts once from five tabs, though its job returns the Response`, async () => {
        posts = 0;
        const post = (helper, options) =>
          tabonce[helper](`post ${helper}`, options, () => fetch("/post", { method: "POST" })).then(
            ({ ran, value }) => `${ran} ${value}`,
            async (error) => `${error.name} ${error.ran} ${await error.value?.text()}`,
          );
        const results = await inAll(post, helper, options);
        assert.deepEqual([posts, ...results.sort()], [1, "TypeError true 1", ...Array(4).fill("false undefined")]);
      });

      test(`takeoverAfter gets ${helper} past a frozen tab, whose caller still gets its value`, async (t) => {
        const frozen = await rig.tab(t, site[origin]);
        const start = (helper, options) =>
          begin("job", outcome(tabonce[helper](`frozen ${helper}`, options, gated("job"))));
        await frozen.evaluate(start, helper, options);
        const session = await frozen.createCDPSession();
        await session.send("Page.setWebLifecycleState", { state: "frozen" });
        const takeOver = (helper, options) =>
          tabonce[helper](`frozen ${helper}`, { ...options, takeoverAfter: 200, waitTimeout: 20_000 }, () => "b");
        assert.equal((await b.evaluate(takeOver, helper, options)).value, "b");
        await session.send("Page.setWebLifecycleState", { state: "active" });
        const late = await frozen.evaluate(() => pass("job end", "late") ?? running);
        assert.match(`${late.error} ${late.ran} ${late.returned}`, /^(LockStolen|Superseded)Error true late$/);
        assert.equal((await b.evaluate(takeOver, helper, options)).value, "b");
      });
    }

    test("refresh on a polled key gets the leader's next poll, or its failure", async () => {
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

    test("once on a key that lead holds is refused", async () => {
      await a.evaluate(() => begin("led", tabonce.lead("led", gated("led"))));
      const { error, message } = await b.evaluate(() =>
        outcome(tabonce.once("led", { waitTimeout: 20_000 }, () => {})),
      );
      assert.match(`${error}: ${message}`, /^NotSupportedError: .*a key of its own/);
      await a.evaluate(() => pass("led end") ?? running);
    });

    test("a job that passes its signal to a call on its own key is refused, and not left waiting", async () => {
      const results = await a.evaluate(async () => {
        const inner = (key) => (run) =>
          outcome(tabonce.refresh(key, { maxAge: 0, waitTimeout: 5000, signal: run.signal }, () => "inner"));
        const results = [await tabonce.once("nested", inner("nested")), await tabonce.once("outer", inner("other"))];
        return results.map(({ value }) => value.value?.value ?? `${value.error}: ${value.message}`);
      });
      assert.match(results[0], /^NotSupportedError: .*wait on itself/);
      assert.equal(results[1], "inner");
    });

    test("a poll that fell due while the machine slept is made on waking", async (t) => {
      const tab = await rig.tab(t, site[origin]);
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

    test("poll, lead and watch outlast a failed download and a failed first read, and report them", async (t) => {
      const flaky = await rig.site(t);
      const tab = await rig.tab(t, flaky[origin]);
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

    test("a robbed ifFree that returned says so, with its value", async () => {
      await a.evaluate(() => {
        const job = ({ signal }) => pass("sending") ?? aborted(signal).then(() => "sent");
        self.running = outcome(tabonce.ifFree("sent", job));
        return gate("sending");
      });
      await steal("sent");
      const { error, ran, returned } = await a.evaluate(() => running);
      assert.deepEqual([error, ran, returned], ["LockStolenError", true, "sent"]);
    });

    test("refresh runs once for each expiry, and hands on the previous value", async () => {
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
      assert.equal((await a.evaluate(refresh, Number.POSITIVE_INFINITY)).ran, false);
    });

    test("a refresh that will not wait gets the old value, marked stale", async () => {
      const impatient = () => tabonce.refresh("stale", { maxAge: 0, ifAvailable: true }, () => "wrong");
      const start = (name) => begin(name, tabonce.refresh("stale", { maxAge: 0 }, gated(name)));
      await a.evaluate(start, "old");
      assert.deepEqual(await b.evaluate(impatient), { ran: false, stale: true });
      const { at } = await a.evaluate(() => pass("old end", "old") ?? running);
      await a.evaluate(start, "new");
      assert.deepEqual(await b.evaluate(impatient), { ran: false, value: "old", at, stale: true });
      await a.evaluate(() => pass("new end") ?? running);
    });

    test("lead runs in one tab, and can be stopped while waiting and while leading", async () => {
      const lead = () => {
        self.stop = new AbortController();
        self.leading = false;
        const job = async ({ signal }) => {
          self.leading = true;
          self.why = await aborted(signal);
          throw why;
        };
        self.done = tabonce.lead("leader", { signal: stop.signal }, job);
      };
      const end = () => stop.abort("mine") ?? done.then((value) => [typeof value, leading, self.why ?? "never told"]);
      await a.evaluate(lead);
      await a.evaluate(() => until(() => leading));
      for (const [i, tab] of [b, tabs[2]].entries()) await tab.evaluate(lead).then(() => pending(a, i + 1));
      assert.deepEqual(await b.evaluate(end), ["undefined", false, "never told"]);
      assert.deepEqual(await a.evaluate(end), ["undefined", true, "mine"]);
      await tabs[2].evaluate(() => until(() => leading));
      await tabs[2].evaluate(end);
    });

    test("a leader that is robbed queues again, and steps down within a freeze event", async () => {
      await a.evaluate(() => {
        self.reasons = [];
        const job = ({ signal }) =>
          reasons.length === 2 ||
          pass(`term ${reasons.length}`) ||
          aborted(signal).then((reason) => reasons.push(reason.name) && Promise.reject(reason));
        self.done = tabonce.lead("robbed", job);
        return gate("term 0");
      });
      await steal("robbed");
      await a.evaluate(() => gate("term 1"));
      const session = await a.createCDPSession();
      await session.send("Page.setWebLifecycleState", { state: "frozen" });
      await b.evaluate(() => navigator.locks.request("robbed", () => {}));
      await session.send("Page.setWebLifecycleState", { state: "active" });
      assert.deepEqual(await a.evaluate(() => done.then(() => reasons)), ["LockStolenError", "LockLostError"]);
      a.errors.length = 0; // Chromium reports the socket that it closes on a thaw
    });

    test("a frozen watcher holds up no other tab's job, and catches up when it thaws", async (t) => {
      const refresh = (value) => tabonce.refresh("thaw", { maxAge: 0, signal: AbortSignal.timeout(5000) }, () => value);
      const watcher = await rig.tab(t, site[origin]);
      await b.evaluate(refresh, "first");
      await watcher.evaluate(() => tabonce.watch("thaw", pass) && gate("first"));
      const session = await watcher.createCDPSession();
      await session.send("Page.setWebLifecycleState", { state: "frozen" });
      for (const value of ["second", "third"]) await b.evaluate(refresh, value);
      await session.send("Page.setWebLifecycleState", { state: "active" });
      await watcher.evaluate(() => gate("third"));
    });

    test("a page that is frozen amid reads and writes holds up no other tab's job, and loses none of its own", async (t) => {
      const tab = await rig.tab(t, site[origin]);
      const session = await tab.createCDPSession();
      await tab.evaluate(() => {
        const busy = async (key, maxAge) => {
          while (!self.enough) await tabonce.refresh(key, { maxAge }, ({ previous = 0 }) => previous + 1);
        };
        self.done = Promise.all([busy("reads", 1e6), busy("writes 1", 0), busy("writes 2", 0)]);
        return new Promise((resolve) => tabonce.watch("writes 2", resolve));
      });
      for (let round = 0; round < 5; round++) {
        await session.send("Page.setWebLifecycleState", { state: "frozen" });
        await b.evaluate(() => tabonce.refresh("other", { maxAge: 0, signal: AbortSignal.timeout(5000) }, () => {}));
        await session.send("Page.setWebLifecycleState", { state: "active" });
        await tab.evaluate(() => tabonce.refresh("writes 1", { maxAge: 0 }, () => 0));
      }
      await tab.evaluate(() => Object.assign(self, { enough: true }).done);
    });

    test("poll runs in one tab, outlives a failure, and every watcher sees its values move forward", async (t) => {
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

      const late = await rig.tab(t, site[origin]);
      const [value, { at }] = await late.evaluate(
        () => new Promise((resolve) => tabonce.watch("orders", (...news) => resolve(news))),
      );
      assert.ok(value >= 5 && at <= Date.now());
    });

    test("takeoverAfter moves the lead from a tab whose poll ignores its signal", async () => {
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

    test("a run timeout cancels the job's request and lets the waiter run; a wait timeout is another error", async () => {
      const first = a.evaluate(() =>
        outcome(tabonce.once("hang", { runTimeout: 1000 }, ({ signal }) => fetch("/hang", { signal }))),
      );
      await waitFor("the request", () => hung.size === 1);
      const second = b.evaluate(() => tabonce.once("hang", () => "b"));
      assert.equal((await first).error, "RunTimeoutError");
      assert.equal((await second).value, "b");
      await waitFor("the request to be cancelled", () => hung.size === 0);

      await a.evaluate(() => begin("slow", tabonce.once("slow", { waitTimeout: 5000 }, gated("slow"))));
      assert.equal(
        (await b.evaluate(() => outcome(tabonce.once("slow", { waitTimeout: 50 }, () => {})))).error,
        "WaitTimeoutError",
      );
      assert.equal((await a.evaluate(() => pass("slow end") ?? running)).ran, true);
    });

    test("a signal ends the wait and the job with its own reason, and the lock outlasts the job", async () => {
      await a.evaluate(() => {
        self.stop = new AbortController();
        const job = ({ signal }) => pass("begun") ?? gate("wound up").then(() => signal.throwIfAborted());
        self.running = tabonce.once("signal", { signal: stop.signal }, job).catch(String);
        return gate("begun");
      });
      await b.evaluate(() => {
        self.stop = new AbortController();
        self.running = tabonce.once("signal", { signal: stop.signal }, () => "wrong").catch(String);
      });
      await pending(a, 1);
      assert.equal(await b.evaluate(() => stop.abort("b's") ?? running), "b's");
      await a.evaluate(() => stop.abort("a's"));
      assert.deepEqual(await b.evaluate(() => tabonce.ifFree("signal", () => {})), { ran: false });
      assert.equal(await a.evaluate(() => pass("wound up") ?? running), "a's");
    });

    test("a job's own error is only that, whatever it is called", async () => {
      const results = await a.evaluate(async () => {
        const names = ["SecurityError", "AbortError", "LockStolenError", "WaitTimeoutError"];
        const results = [];
        for (const error of [
          ...names.map((name) => new DOMException("mine", name)),
          undefined,
          "text",
          1n,
          Object.create(null),
        ]) {
          for (const helper of ["ifFree", "once", "refresh", "lead"]) {
            let runs = 0;
            const job = () => Promise.reject(++runs && error);
            results.push(
              await tabonce[helper]("own", helper === "refresh" ? { maxAge: 0 } : {}, job).then(
                () => "resolved",
                (thrown) => thrown === error && runs,
              ),
            );
          }
        }
        return [new Set(results).size, results[0], await tabonce.backend()];
      });
      assert.deepEqual(results, [1, 1, backend]);
    });

    test("a robbed job is told so, and its value is not stored", async () => {
      await a.evaluate(() => {
        const job = ({ signal }) =>
          pass("at work") ?? aborted(signal).then((reason) => pass("why", reason.name) ?? gate("finish"));
        self.running = outcome(tabonce.once("theft", { runTimeout: 60_000 }, job));
        return gate("at work");
      });
      await steal("theft");
      assert.equal(await a.evaluate(() => gate("why")), "LockStolenError");
      await b.evaluate(() => tabonce.once("theft", () => "b"));
      assert.equal((await a.evaluate(() => pass("finish", "a") ?? running)).error, "LockStolenError");
      assert.equal((await a.evaluate(() => tabonce.once("theft", () => "again"))).value, "b");
    });

    test("events come from all tabs, and listeners neither hold up nor fail a job", async () => {
      await b.evaluate(async () => {
        self.events = [];
        self.unlisten = [
          tabonce.onEvent(() => new Promise(() => {})),
          tabonce.onEvent(({ key, type }) => {
            if (key === "events" && type === "completed") throw new Error("from a listener");
          }),
          tabonce.onEvent(
            ({ key, type }) =>
              key === "events" &&
              type === "completed" &&
              pass(
                "nested",
                tabonce.once("events", () => "wrong"),
              ),
          ),
          tabonce.onEvent((event) => event.key === "events" && events.push(event)),
        ];
        tabonce.onEvent(() => events.push("stopped"))();
        await tabonce.backend();
      });
      await a.evaluate(async () => {
        await tabonce.once("events", () => Promise.reject(new Error("mine"))).catch(() => {});
        await tabonce.once("events", () => "a");
      });
      assert.equal((await b.evaluate(() => gate("nested"))).value, "a");
      const events = await b.evaluate(() =>
        until(() => events.length >= 5).then(() => unlisten.map((stop) => stop()) && events),
      );
      const [started, failed, , , skipped] = events;
      assert.deepEqual(
        events.map((event) => event.type),
        ["started", "failed", "started", "completed", "skipped"],
      );
      assert.deepEqual([started.local, skipped.local, skipped.reason], [false, true, "done"]);
      assert.match(failed.error, /mine/);
      assert.notEqual(started.tab, skipped.tab);
      assert.match(b.errors.splice(0).join(), /^[^,]*from a listener[^,]*$/);
    });

    test("removing a frame ends its jobs, and its values are of its own realm", async () => {
      const own = await a.evaluate(async () => {
        const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src: "/" }));
        await new Promise((resolve) => frame.addEventListener("load", resolve));
        const realm = frame.contentWindow;
        const own = (await realm.tabonce.once("realm", () => [])).value instanceof realm.Array;
        realm.tabonce.lead("frame", realm.gated("frame"));
        await realm.gate("frame started");
        frame.remove();
        return own;
      });
      assert.equal(own, true);
      await b.evaluate(() => tabonce.lead("frame", () => {}));
    });

    test("an option that a helper does not know is a TypeError", async () => {
      const messages = await a.evaluate(() => {
        const job = () => {};
        const calls = [
          tabonce.lead("key", { steal: true }, job),
          tabonce.once("key", { ifAvailable: true }, job),
          tabonce.ifFree("key", { mode: "shared" }, job),
          tabonce.refresh("key", { maxAge: 0, maxage: 1 }, job),
          tabonce.poll("key", { every: 1, maxAge: 1, signal: AbortSignal.abort() }, job),
          tabonce.forget("key", { prefix: true }),
          tabonce.ifFree("key", { steal: undefined }, job),
        ];
        return Promise.all(calls.map((call) => call.then(() => "accepted", String)));
      });
      assert.deepEqual(
        messages.map((message) => message.replace(/^TypeError: \w+ has no option "(\w+)".*/, "$1")),
        ["steal", "ifAvailable", "mode", "maxage", "maxAge", "prefix", "accepted"],
      );
      await assert.rejects(
        a.evaluate(() => tabonce.watch("key", () => {}, { signal: AbortSignal.abort() })),
        /watch has no options/,
      );
    });

    test("bad arguments reject with the reason", async () => {
      const outcomes = await a.evaluate(() => {
        const job = () => {};
        const calls = [
          tabonce.once(undefined, job),
          tabonce.once("key"),
          tabonce.once("key", job, {}),
          tabonce.ifFree("key", { signal: {} }, job),
          tabonce.ifFree("key", { runTimeout: "5s" }, job),
          tabonce.ifFree("key", { waitTimeout: -1 }, job),
          tabonce.refresh("key", job),
          tabonce.poll("key", { every: Number.NaN }, job),
          tabonce.forget(),
          tabonce.once("-key", job),
          tabonce.once("\ud800", job),
        ];
        return Promise.all(calls.map(outcome));
      });
      const expected = ["name", "job", "options", "signal", "runTimeout", "waitTimeout", "maxAge", "every", "name"].map(
        (word) => `^TypeError: .*${word}`,
      );
      expected.push("^NotSupportedError: .*reserved", "^NotSupportedError: .*Unicode");
      for (const [i, { error, message }] of outcomes.entries())
        assert.match(`${error}: ${message}`, new RegExp(expected[i]));
    });
  });
}

test("a token that is rotated during an outage of the arbiter is stored", async (t) => {
  const server = await startServer({ pages: tempDir(), lease: 1000 });
  t.after(() => server.stop());
  const tab = await rig.tab(t, (await rig.site(t, {}, server.port)).insecure);
  await tab.evaluate(() => begin("rotation", tabonce.refresh("token", { maxAge: 60_000 }, gated("rotation"))));
  await server.kill();
  await sleep(2000); // past the lease
  await tab.evaluate(() => pass("rotation end", "new"));
  await server.start();
  const tokens = () =>
    running.then(async (first) => [first, await tabonce.refresh("token", { maxAge: 60_000 }, () => "again")]);
  assert.deepEqual(
    (await tab.evaluate(tokens)).map(({ value }) => value),
    ["new", "new"],
  );
});

test("lead gives up where WebAssembly can never load", async (t) => {
  const site = await rig.site(t, {
    "/none": page(`<script>delete self.WebAssembly</script>${loader}`),
    "/forbidden": page(loader, { "Content-Security-Policy": "script-src 'self'" }),
  });
  for (const path of ["/none", "/forbidden"]) {
    const tab = await rig.tab(t, site.secure + path);
    const lead = () => outcome(tabonce.lead("name", { signal: AbortSignal.timeout(20_000) }, () => {}));
    assert.equal((await tab.evaluate(lead)).error, "LoadError");
  }
});

test("a key that is too long for WebKit's native locks is refused with the limit", async (t) => {
  const webkit = await launchWebKit();
  t.after(() => webkit.close());
  const tab = await openTab(webkit, (await rig.site(t)).secure);
  const [backend, longest, ...tooLong] = await tab.evaluate(() => {
    const [key, job] = ["k".repeat(1025), () => "ran"];
    const calls = [tabonce.backend(), tabonce.once(key.slice(1), job), tabonce.once(key, job), tabonce.lead(key, job)];
    return Promise.all(calls.map(outcome));
  });
  assert.deepEqual([backend.value, longest.value?.value], ["native", "ran"]);
  for (const { error, message } of tooLong) assert.match(`${error}: ${message}`, /^NotSupportedError: .*1024/);
});

test("tabonce.devices gives growing tokens beside native locks, and has no marker helpers", async (t) => {
  const app = await rig.site(t, { "/user": { headers: { "Tabonce-User": "someone" } } });
  const arbiter = await startArbiter({ args: ["-user-url", `http://127.0.0.1:${app.port}/user`] });
  const tab = await rig.tab(t, (await rig.site(t, {}, arbiter.port)).secure);
  t.after(() => arbiter.stop());
  const facts = await tab.evaluate(async () => {
    const { devices } = tabonce;
    const tokens = [];
    const inside = await devices.request("name", { mode: "shared" }, async ({ name, mode, token }) => {
      tokens.push(token);
      const busy = await devices.request("name", { ifAvailable: true }, (lock) => lock);
      return [name, mode, busy, (await devices.query()).held.length, (await navigator.locks.query()).held.length];
    });
    for (const helper of ["ifFree", "lead"]) await devices[helper]("name", ({ token }) => tokens.push(token));
    return { inside, growing: tokens.map((token, i) => token > (tokens[i - 1] ?? 0)), keys: Object.keys(devices) };
  });
  assert.deepEqual(facts, {
    inside: ["name", "shared", null, 1, 0],
    growing: [true, true, true],
    keys: ["request", "query", "ifFree", "lead"],
  });
});

test("tabonce.devices is refused by an arbiter that knows no users", async (t) => {
  const tab = await rig.tab(t, (await rig.site(t)).secure);
  const { error } = await tab.evaluate(() => outcome(tabonce.devices.request("name", () => {})));
  assert.equal(error, "NotAllowedError");
});
