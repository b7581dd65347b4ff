// Each browser call that Go makes and that may throw. The small build has no recover, and must survive them too.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loader, page, setUpFixture } from "./fixture/index.mjs";

const fixture = setUpFixture();

/** Makes a method, getter or constructor throw until restore() is called. It runs in the page. */
function breakCall(path, thrown) {
  const [type, member] = path.split(".");
  const [owner, key] = member ? [self[type].prototype, member] : [self, type];
  const original = Object.getOwnPropertyDescriptor(owner, key);
  self.throws = 0;
  function fail() {
    throws++;
    throw { exception: new DOMException("on purpose", "UnknownError"), text: "on purpose", bigint: 1n }[thrown];
  }
  Object.defineProperty(owner, key, { configurable: true, ...(original.get ? { get: fail } : { value: fail }) });
  self.restore = () => void Object.defineProperty(owner, key, original);
}

/** Goes through the calls for locks and storage, and gives the name of the first error. */
async function useEverything(key) {
  const stop = tabonce.watch(key, () => {});
  const steps = async () => {
    await tabonce.ifFree(key, () => {});
    await tabonce.once(key, { retention: 60_000, waitTimeout: 20_000 }, () => "value");
    await tabonce.forget(key);
  };
  return (await outcome(steps().finally(stop))).error ?? "no error";
}

// The call, an origin on which it is made, and the error that the caller gets.
const calls = [
  ["indexedDB", "secure", "StorageError"],
  ["IDBFactory.open", "secure", "StorageError"],
  ["IDBDatabase.transaction", "secure", "StorageError"],
  ["IDBTransaction.objectStore", "secure", "StorageError"],
  ["IDBTransaction.commit", "secure", "StorageError"],
  ["IDBObjectStore.get", "secure", "StorageError"],
  ["IDBObjectStore.put", "secure", "StorageError"],
  ["IDBObjectStore.delete", "secure", "StorageError"],
  ["IDBObjectStore.getAllKeys", "secure", "no error"],
  ["BroadcastChannel", "secure", "no error"],
  ["BroadcastChannel.postMessage", "secure", "no error"],
  ["BroadcastChannel", "insecure", "no error"],
  ["WebSocket", "insecure", "UnavailableError"],
  ["indexedDB", "insecure", "UnavailableError"],
  ["IDBFactory.open", "insecure", "UnavailableError"],
  ["IDBDatabase.transaction", "insecure", "UnavailableError"],
  ["IDBTransaction.objectStore", "insecure", "UnavailableError"],
  ["IDBObjectStore.getAll", "insecure", "UnavailableError"],
  ["BroadcastChannel", "local", "no error"],
  ["IDBFactory.open", "local", "UnavailableError"],
  ["IDBObjectStore.getAll", "local", "UnavailableError"],
];

describe("an exception becomes an error, and the library lives on", { concurrency: 2 }, () => {
  const cases = [
    ...calls.map((call) => [...call, "exception"]),
    ...["text", "bigint", "undefined"].map((thrown) => ["IDBObjectStore.put", "secure", "StorageError", thrown]),
  ];
  for (const [call, origin, error, thrown] of cases) {
    test(`${call} throws ${thrown} on the ${origin} origin`, async (t) => {
      const setUp = `<script>(${breakCall})("${call}", "${thrown}")</script>`;
      const site = await fixture.site(t, { "/": page(setUp + loader) });
      const tab = await fixture.tab(t, site[origin]);
      assert.equal(await tab.evaluate(useEverything, "first"), error);
      await tab.evaluate(() => until(() => throws > 0).then(restore));
      assert.equal(await tab.evaluate(useEverything, "second"), "no error");
      assert.equal(site.requests.filter((path) => path.endsWith(".wasm")).length, 1);
      assert.deepEqual(
        tab.errors.filter((text) => /exited|RuntimeError/.test(text)),
        [],
      );
    });
  }
});

test("an exception from a rarely used browser call becomes an error too", async (t) => {
  for (const [calls, origin, routes, error] of [
    [["IDBObjectStore.put", "IDBTransaction.abort"], "secure", {}, "StorageError"],
    [["IDBDatabase.createObjectStore"], "secure", {}, "StorageError"],
    [["URL"], "insecure", {}, "UnavailableError"],
    [["fetch"], "insecure", { "/tabonce/ws": { status: 404 } }, "AbortError"], // the request keeps waiting, since the arbiter may only be down
  ]) {
    const tab = await fixture.tab(t, (await fixture.site(t, routes))[origin]);
    // The loader needs URL and fetch too, so they are broken only after the download.
    await tab.evaluate(() => {
      const { instantiate } = WebAssembly;
      WebAssembly.instantiate = (...args) => gated("start")().then(() => instantiate(...args));
      self.stop = new AbortController();
      return begin("start", outcome(tabonce.once("key", { signal: stop.signal }, () => {})));
    });
    for (const call of calls) await tab.evaluate(breakCall, call, "exception");
    await tab.evaluate((count) => pass("start end") ?? until(() => throws >= count), calls.length);
    if (error === "AbortError") await tab.evaluate(() => stop.abort());
    assert.equal((await tab.evaluate(() => running)).error, error, `${calls}`);
  }
});
