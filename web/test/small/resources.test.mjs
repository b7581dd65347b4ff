// The small build's use of memory, timers and stack, for which TinyGo's runtime differs from Go's.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loader, page, setUpFixture } from "../fixture/index.mjs";
import { sleep } from "../harness/index.mjs";

const fixture = setUpFixture();

/** Counts timers, keeps the program's memory in reach, and notes the least room on any stack. It runs in the page. */
function spy() {
  const [{ instantiate }, schedule] = [WebAssembly, setTimeout];
  const canary = 0xb83bf575 | 0; // the lowest word of each goroutine's stack
  self.stackRoom = Infinity;
  WebAssembly.instantiate = async (module, { gojs }) => {
    const measure = (onStack) => {
      const bottom = new Int32Array(goMemory.buffer).lastIndexOf(canary, onStack / 4);
      stackRoom = Math.min(stackRoom, onStack - 4 * bottom);
      return gojs["runtime.try"](onStack);
    };
    const instance = await instantiate(module, { gojs: { ...gojs, "runtime.try": measure } });
    self.goMemory = instance.exports.mem;
    return instance;
  };
  self.timers = 0;
  self.setTimeout = (...args) => ++timers && schedule(...args);
}

const spiedTab = async (t, origin) =>
  fixture.tab(t, (await fixture.site(t, { "/": page(`<script>(${spy})()</script>${loader}`) }))[origin]);

async function work(rounds) {
  for (let i = 0; i < rounds; i++) {
    const value = "x".repeat(i % 50 ? 100 : 1e6);
    await tabonce.refresh("cache", { maxAge: 0, waitTimeout: 60_000 + i }, () => value);
    await tabonce.ifFree("fails", () => Promise.reject(new Error("on purpose"))).catch(() => {});
    await navigator.locks.request("plain", () => {});
  }
}

async function liveRequests(tab) {
  const objects = await tab.queryObjects(await tab.evaluateHandle(() => IDBRequest.prototype));
  const count = await objects.evaluate((all) => all.length);
  await objects.dispose();
  return count;
}

test("this is the small build, and all that a page fetches is at most 200 kB", async (t) => {
  const tab = await fixture.tab(t, (await fixture.site(t)).secure);
  const sizes = await tab.evaluate(async () => {
    await tabonce.backend();
    const ours = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/tabonce/"));
    return ours.map((entry) => entry.encodedBodySize);
  });
  t.diagnostic(`loader, runtime and WASM: ${sizes.sort((a, b) => a - b).join(", ")} bytes`);
  assert.equal(sizes.filter(Boolean).length, 3);
  assert.ok(sizes.reduce((sum, size) => sum + size) <= 200_000);
});

test("calls that waited for the database to open keep their order", async (t) => {
  const tab = await fixture.tab(t, (await fixture.site(t)).secure);
  const values = await tab.evaluate(() =>
    Promise.all([1, 2, 3].map(async (n) => (await tabonce.once("key", () => n)).value)),
  );
  assert.deepEqual(values, [1, 1, 1]);
});

test("a burst of calls takes at most 130 kB of memory each", async (t) => {
  const tab = await spiedTab(t, "secure");
  await tab.evaluate(() => Promise.all(Array.from({ length: 600 }, (_, i) => tabonce.once(`key ${i}`, () => i))));
  const bytes = await tab.evaluate(() => goMemory.buffer.byteLength);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes <= 600 * 130_000);
});

for (const origin of ["secure", "insecure", "local"]) {
  describe(`on the ${origin} origin`, { concurrency: 2 }, () => {
    test("memory and references stay flat, and then the tab is idle", async (t) => {
      const tab = await spiedTab(t, origin);
      await tab.evaluate(work, 200);
      const before = await tab.evaluate(() => goMemory.buffer.byteLength);
      await tab.evaluate(work, 400);
      // The memory grows by half at a time, and a large value can find the free space in pieces.
      assert.ok((await tab.evaluate(() => goMemory.buffer.byteLength)) <= Math.min(2 * before, 32e6));
      // Each round makes seven or more.
      assert.ok((await liveRequests(tab)) < 600);

      await tab.evaluate(() => begin("leader", tabonce.lead("leader", gated("leader"))).then(() => (timers = 0)));
      const began = performance.now();
      await sleep(2000);
      const perSecond = (await tab.evaluate(() => timers)) / ((performance.now() - began) / 1000);
      assert.ok(perSecond <= 3, `${perSecond} timers a second`);
    });

    test("no stack overflows on large input", async (t) => {
      const tab = await spiedTab(t, origin);
      const results = await tab.evaluate(async () => {
        const many = (count, call) => Promise.all(Array.from({ length: count }, (_, i) => call(i)));
        const nest = (depth, signal) =>
          depth && tabonce.ifFree(`level ${depth}`, { signal }, (run) => nest(depth - 1, run.signal));
        const deep = Array.from({ length: 1000 }).reduce((inner) => [inner], "x".repeat(1e7));

        const stop = new AbortController();
        await tabonce.poll("poll", { every: 1, runTimeout: 60_000, signal: stop.signal }, ({ previous = 0 }) =>
          previous < 3 ? previous + 1 : stop.abort(),
        );
        await begin("hold", navigator.locks.request("queue", gated("hold")));
        const queued = many(500, () => navigator.locks.request("queue", () => {}));
        const followers = many(200, () => tabonce.once("queue", () => "once"));
        await until(async () => (await navigator.locks.query()).pending.length >= 500);
        pass("hold end");

        const ending = new AbortController();
        const { signal } = ending;
        tabonce.serve("service", { signal }, () => ({ echo: (value) => value }));
        const echoes = await many(200, (i) => tabonce.call("service", "echo", [i]));
        await many(200, (i) => tabonce.enqueue("outbox", i));
        let handled = 0;
        await tabonce.drain("outbox", { signal }, () => ++handled === 20 && ending.abort());
        return [
          echoes.at(-1),
          handled,
          (await queued).length,
          (await followers).filter(({ ran }) => ran).length,
          await nest(1000).then(({ ran }) => ran),
          JSON.stringify((await tabonce.once("锁".repeat(1000), () => deep)).value).length,
          (await outcome(tabonce.ifFree("throws", () => Promise.reject(new Error("x".repeat(1e6)))))).message.length,
        ];
      });
      assert.deepEqual(results, [199, 20, 500, 1, true, 1e7 + 2002, 1e6]);
      const room = await tab.evaluate(() => stackRoom);
      t.diagnostic(`${room} bytes of stack to spare`);
      assert.ok(room > 4000 && room < 16_000, "raise default-stack-size in tools/tinygo/target.json");
    });
  });
}
