// Values, services and outboxes from JavaScript, on each back end.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { ORIGINS, setUpFixture, storedText } from "./fixture/index.mjs";
import { buildGo, crash, setLifecycle, waitFor } from "./harness/index.mjs";

const fixture = setUpFixture();
let goTab;

/** Serves "service" until `stop` aborts. */
function serve(name) {
  self.stop = new AbortController();
  self.hung = [];
  self.serving = tabonce.serve("service", { signal: stop.signal }, ({ publish }) => ({
    who: () => name,
    say: (...messages) => messages.forEach(publish),
    echo: async (value = "default") => value,
    big: (length) => "x".repeat(length),
    sayBig: (length) => publish("x".repeat(length)),
    map: () => new Map(),
    fail() {
      throw new RangeError("too far");
    },
    hang: (id) => (name === "first" ? new Promise(() => hung.push(id)) : `${name} ran ${id}`),
  }));
}

function listen() {
  self.heard = [];
  tabonce.subscribe("service", (message) => heard.push(message));
  tabonce.onLeader("service", (leader) => heard.push(leader && (leader.local ? "here" : "elsewhere")));
  return until(() => heard.length > 0);
}

for (const [backend, origin] of Object.entries(ORIGINS)) {
  describe(backend, { concurrency: 3 }, () => {
    async function open(t, count, routes) {
      const tabs = await fixture.tabs(t, (await fixture.site(t, routes))[origin], count);
      await Promise.all(tabs.map((tab) => tab.evaluate(() => tabonce.backend())));
      return tabs;
    }

    test("values are set, read, expired and cleared, in the order of the calls", async (t) => {
      const [a, b] = await open(t, 2);
      await b.evaluate(() => {
        self.seen = [];
        tabonce.watch("u/1", (value) => seen.push(value ?? "gone"));
      });
      const results = await a.evaluate(async () => {
        const value = { n: 1 };
        for (; value.n <= 5; value.n++) tabonce.set(tabonce.key("u", 1), value);
        const { value: last } = await tabonce.get("u/1");
        const refresh = () => tabonce.refresh("u/1", { maxAge: 1e6 }, ({ previous }) => ({ n: previous.n + 1 }));
        const values = [last, (await refresh()).value, await tabonce.expire("u/1"), (await refresh()).value];
        return [...values, (await outcome(tabonce.set("u/1", new Set()))).error, await tabonce.get("missing")];
      });
      assert.deepEqual(results, [{ n: 5 }, { n: 5 }, null, { n: 6 }, "TypeError", null]);
      await b.evaluate(() => until(() => seen.at(-1)?.n === 6));
      await a.evaluate(() => tabonce.clear("u/"));
      await b.evaluate(() => until(() => seen.at(-1) === "gone"));
    });

    test("valid is asked about the stored value, and what it throws ends the call", async (t) => {
      const [a] = await open(t, 1);
      const results = await a.evaluate(async () => {
        await tabonce.set("k", 1);
        const { at: stored } = await tabonce.get("k");
        const refresh = (options) => outcome(tabonce.refresh("k", options, ({ previous }) => previous + 1));
        const calls = [
          await refresh({ valid: (_, { at }) => at === stored }),
          await refresh({ valid: (n) => n > 1, maxAge: 1e6 }),
          await refresh({ valid: () => true, maxAge: 0 }),
          await refresh({ valid: (n) => n.no.such }),
          await refresh({ valid: true }),
          await refresh({}),
        ];
        return calls.map(({ value, error }) => error ?? value.value);
      });
      assert.deepEqual(results, [1, 2, 3, "TypeError", "TypeError", "TypeError"]);
    });

    test("clear ends what had begun in running, frozen and still loading tabs", async (t) => {
      const site = await fixture.site(t);
      const [a, b, frozen, loading] = await fixture.tabs(t, site[origin], 4);
      const begin = (name) => {
        self.calls = Promise.all(
          [
            tabonce.refresh(`alice/${name}`, { maxAge: 0 }, gated("own")),
            tabonce.once("alice/shared", ({ signal }) => aborted(signal).then(() => "secret")),
            tabonce.poll("alice/polled", { every: 20 }, () => "secret"),
            tabonce.drain("alice/outbox", () => Promise.reject(new Error("offline"))),
          ].map(outcome),
        );
        return Promise.all([gate("own started"), tabonce.enqueue("alice/outbox", "secret")]);
      };
      await b.evaluate(begin, "b");
      await frozen.evaluate(begin, "frozen");
      await a.evaluate(() => tabonce.set("bob/kept", "kept"));
      await setLifecycle(frozen, "frozen");
      await loading.evaluate(() => {
        const { fetch } = self;
        self.fetch = (...args) => gate("download").then(() => fetch(...args));
        const calls = [tabonce.set("alice/a", 1), tabonce.enqueue("alice/b", 1), tabonce.once("alice/c", () => 1)];
        self.calls = Promise.all([...calls, tabonce.poll("alice/d", { every: 20 }, () => 1)].map(outcome));
      });

      await a.evaluate(() => tabonce.clear("alice/"));
      const left = async () => (await storedText(a)).filter((entry) => /alice|secret|value.bob/.test(entry));
      assert.deepEqual(await left(), ['value/bob/kept: "kept"']);
      await setLifecycle(frozen, "active");
      for (const tab of [b, frozen, loading]) {
        const ended = await tab.evaluate(() => pass("own end", "secret") ?? pass("download") ?? calls);
        assert.deepEqual(
          ended.map(({ error }) => error),
          Array(4).fill("SupersededError"),
        );
      }
      assert.deepEqual(await left(), ['value/bob/kept: "kept"']);
    });

    test("calls and messages keep their order, values and errors, in the leader's own tab too", async (t) => {
      const tabs = await open(t, 2);
      const early = tabs[1].evaluate(() => tabonce.call("service", "who"));
      await tabs[0].evaluate(serve, "first");
      assert.equal(await early, "first");
      await Promise.all(tabs.map((tab) => tab.evaluate(listen)));
      for (const tab of tabs) {
        const results = await tab.evaluate(async () => {
          const call = (method, ...args) => tabonce.call("service", method, args);
          await Promise.all(Array.from({ length: 1000 }, (_, i) => call("say", 2 * i, 2 * i + 1)));
          const tooBig = 2 ** 24;
          const calls = [
            call("echo", { text: "naïve 😀\ud800" }).then(({ text }) => text === "naïve 😀\ud800"),
            call("echo", undefined),
            call("big", 1e6).then(({ length }) => length),
            call("fail").catch(String),
            ...[call("toString"), call("map"), call("echo", 1n), tabonce.call("service", "who", [], { tries: 1 })],
            ...[call("echo", "x".repeat(tooBig)), call("big", tooBig), call("sayBig", tooBig)],
          ];
          return Promise.all(calls.map((call) => call.catch(({ name }) => name)));
        });
        const refusals = ["NotSupportedError", ...Array(3).fill("TypeError"), ...Array(3).fill("LimitError")];
        assert.deepEqual(results, [true, "default", 1e6, "RangeError: too far", ...refusals]);
      }
      const numbers = [...Array(2000).keys()];
      assert.deepEqual(await tabs[0].evaluate(() => heard), ["here", ...numbers, ...numbers]);
      assert.deepEqual(await tabs[1].evaluate(() => heard), ["elsewhere", ...numbers, ...numbers]);
      assert.deepEqual([...tabs[0].errors, ...tabs[1].errors], []);
    });

    test("large messages go on arriving while Go collects garbage", async (t) => {
      const [a, b] = await open(t, 2);
      await a.evaluate(serve, "first");
      const lengths = await b.evaluate(async () => {
        const lengths = [];
        tabonce.subscribe("service", ({ length }) => lengths.push(length));
        for (let i = 0; i < 20; i++) await tabonce.call("service", "sayBig", [2e6]);
        return lengths;
      });
      assert.deepEqual(lengths, Array(20).fill(2e6));
    });

    for (const [how, end] of Object.entries({
      "is stopped": (tab) => tab.evaluate(() => stop.abort() ?? serving),
      "is closed": (tab) => tab.close(),
      "is frozen": (tab) => setLifecycle(tab, "frozen"),
      crashes: crash,
    })) {
      test(`when the only leader ${how}, a call fails, and one with retry waits for the next`, async (t) => {
        const [leader, caller] = await open(t, 2);
        await leader.evaluate(serve, "first");
        await caller.evaluate(listen);
        await caller.evaluate(() => {
          self.plain = outcome(tabonce.call("service", "hang", [1]));
          self.retried = tabonce.call("service", "hang", [2], { retry: true });
        });
        await leader.evaluate(() => until(() => hung.length === 2));
        await end(leader);
        assert.equal((await caller.evaluate(() => plain)).error, "LeaderLostError");
        await caller.evaluate(serve, "second");
        assert.equal(await caller.evaluate(() => retried), "second ran 2");
        assert.deepEqual(await caller.evaluate(() => heard), ["elsewhere", null, "here"]);
      });
    }

    test("a service that throws is told to stop and tried again, and an aborted call is not sent", async (t) => {
      const [a] = await open(t, 1);
      const facts = await a.evaluate(async () => {
        const [stop, signals] = [new AbortController(), []];
        const dropped = outcome(tabonce.call("service", "count", [], { signal: stop.signal }));
        stop.abort();
        class Counter {
          #count = 0;
          count = () => this.next();
          next() {
            return ++this.#count;
          }
        }
        tabonce.serve("service", ({ signal }) => (signals.push(signal) < 3 ? null.fails : new Counter()));
        return [await tabonce.call("service", "next"), (await dropped).error, signals.map((s) => s.aborted)];
      });
      assert.deepEqual(facts, [1, "AbortError", [true, true, false]]);
    });

    test("an outbox keeps an item's key and the order through a crash, and retries on coming online", async (t) => {
      const [a, b] = await open(t, 2);
      await a.evaluate(() => {
        tabonce.drain("outbox", (_, { idempotencyKey }) => new Promise(() => pass("key", idempotencyKey)));
      });
      await b.evaluate(() => Promise.all(Array.from({ length: 200 }, (_, n) => tabonce.enqueue("outbox", { n }))));
      const key = await a.evaluate(() => gate("key"));
      await b.evaluate(() => {
        self.tries = [];
        tabonce.drain("outbox", (item, { attempt, idempotencyKey }) => {
          tries.push([item.n--, attempt, idempotencyKey]);
          if (tries.length >= 12) return;
          dispatchEvent(new Event("online")); // or the pauses would take over a minute
          throw new Error("offline");
        });
      });
      await crash(a);
      await waitFor("all items", () => b.evaluate(() => tries.length === 211));
      const tries = await b.evaluate(() => tries);
      assert.deepEqual(
        tries.slice(0, 12),
        Array.from({ length: 12 }, (_, i) => [0, i + 2, key]),
      );
      const done = tries.slice(11);
      assert.deepEqual(
        done.map(([n]) => n),
        [...Array(200).keys()],
      );
      assert.equal(new Set(done.map(([, , key]) => key)).size, 200);
      await waitFor("an empty store", async () => (await storedText(b)).length === 0);
    });

    test("what is called after forget or clear, without waiting for it, comes after it", async (t) => {
      const [a] = await open(t, 1);
      const values = await a.evaluate(async () => {
        // The first calls wait for the library to load, so the removals are stored well after the later calls began.
        const calls = [tabonce.set("a", "old"), tabonce.forget("a"), tabonce.set("a", "new")];
        calls.push(
          tabonce.clear("b"),
          tabonce.once("b1", () => "ran"),
          tabonce.enqueue("b2", "item"),
        );
        await Promise.all(calls);
        const item = await new Promise((resolve) => tabonce.drain("b2", resolve));
        return [(await tabonce.get("a")).value, (await tabonce.get("b1")).value, item];
      });
      assert.deepEqual(values, ["new", "ran", "item"]);
    });

    test("an item that is not JSON is reported and set aside, and the drain goes on", async (t) => {
      goTab ??= buildGo("./web/test/fixture/gotab", { wasm: true });
      const [go, js] = await open(t, 2, { "/go.wasm": { type: "application/wasm", body: readFileSync(await goTab) } });
      await go.evaluate(async () => {
        await tabonce.run("/go.wasm");
        await goEnqueueText("<xml>");
        await goEnqueue("next");
      });
      const [error, item] = await js.evaluate(() =>
        Promise.all([
          new Promise((resolve) => tabonce.onEvent(({ type, error }) => type === "failed" && resolve(error))),
          new Promise((resolve) => tabonce.drain("to js", resolve)),
        ]),
      );
      assert.match(error, /not JSON.*"to js\/undeliverable"/);
      assert.deepEqual(item, { text: "next" });
      assert.equal(await go.evaluate(() => goTakeText("to js/undeliverable")), "<xml>");
    });

    test("a Go tab and a JavaScript tab call each other and drain each other's items", async (t) => {
      goTab ??= buildGo("./web/test/fixture/gotab", { wasm: true });
      const [go, js] = await open(t, 2, { "/go.wasm": { type: "application/wasm", body: readFileSync(await goTab) } });
      await go.evaluate(async () => {
        await tabonce.run("/go.wasm");
        goServe("go");
        await goEnqueue("één");
        await goEnqueue("two");
      });
      const inJavaScript = await js.evaluate(async () => {
        const got = [];
        tabonce.serve("js", () => ({ add: (a, b) => a + b, fail: () => Promise.reject(new URIError("from JS")) }));
        tabonce.subscribe("go", (message) => got.push(message));
        got.push(await tabonce.call("go", "add", [1, 2]), await tabonce.call("go", "fail").catch(String));
        await Promise.all(["drie", "four"].map((text) => tabonce.enqueue("to go", { text })));
        tabonce.drain("to js", ({ text }) => got.push(text));
        await until(() => got.length === 5);
        return [...got, tabonce.key("job", "a/b", "50%", "日 ?")];
      });
      const [key, ...inGo] = await go.evaluate(() =>
        Promise.all([goKey("a/b,50%,日 ?"), goCall("add"), goCall("fail").catch(String), goDrain("four")]),
      );
      assert.deepEqual(inJavaScript, [{ text: "3" }, 3, "RangeError: from Go", "één", "two", key]);
      assert.deepEqual(inGo, [5, "URIError: from JS", ["drie", "four"]]);
    });
  });
}
