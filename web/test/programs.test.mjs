// Go programs in a page: a user's own program beside JavaScript, and the clean-up when a program dies.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { before, describe, test } from "node:test";
import { pending, setUpFixture } from "./fixture/index.mjs";
import { buildGo, startServer, waitFor } from "./harness/index.mjs";

const fixture = setUpFixture();
const routes = {};
before(async () => {
  const body = await readFile(await buildGo("./web/test/fixture/gotab", { wasm: true }));
  routes["/gotab.wasm"] = { type: "application/wasm", body };
});

const startGo = (tab) => tab.evaluate(async () => void Object.assign(globalThis, await tabonce.run("/gotab.wasm")));
const isFree = (name) => navigator.locks.request(name, { ifAvailable: true }, (lock) => lock !== null);

/** With a lease longer than any test, only a goodbye can free a lock. */
async function siteWithLongLease(t) {
  const server = await startServer({ pages: import.meta.dirname, lease: 600_000 });
  const site = await fixture.site(t, routes, server.port);
  t.after(() => server.stop());
  return site;
}

/** Throws through the Go stack of every program in the page, the next time that one reads the clock. */
function trap() {
  performance.now = () => {
    delete performance.now;
    throw new Error("a trap");
  };
}

for (const [backend, origin] of [
  ["native", "secure"],
  ["server", "insecure"],
]) {
  describe(backend, () => {
    for (const [fault, code] of [
      ["goPanic", 2],
      ["goExit", 3],
    ]) {
      test(`after ${fault} a program's locks are free, and the page's plain holds are untouched`, async (t) => {
        const [a, b] = await fixture.tabs(t, (await siteWithLongLease(t))[origin], 2);
        await startGo(a);
        await a.evaluate(async () => {
          globalThis.plain = navigator.locks.request("plain", gated("plain"));
          goHold("go");
          await Promise.all([gate("plain started"), gate("go started")]);
          goHold("plain");
        });
        const waiter = b.evaluate(() => navigator.locks.request("go", () => "ran"));
        await pending(b, 2);
        assert.equal(await a.evaluate((fault) => self[fault]("") && exited, fault).catch(String), code);
        assert.equal(await waiter, "ran");
        await pending(b, 0);
        assert.equal(await b.evaluate(isFree, "plain"), false);
        assert.equal(await a.evaluate(() => pass("plain end", "kept") ?? plain), "kept");
        await a.evaluate(() => dispatchEvent(new Event("online")));
        assert.deepEqual([a.errors, await a.evaluate(() => unhandled)], [[], []]);
      });
    }

    test("if the library dies, its locks are freed, its calls reject, and leaders and watchers start again", async (t) => {
      const [a, b] = await fixture.tabs(t, (await siteWithLongLease(t))[origin], 2);
      await a.evaluate(async () => {
        globalThis.seen = [];
        tabonce.watch("key", (value) => seen.push(value));
        let terms = 0;
        const lead = ({ signal }) =>
          terms++ || (pass("leading") ?? aborted(signal).then((reason) => pass("told", reason.name)));
        globalThis.calls = [tabonce.lead("leader", lead), navigator.locks.request("plain", gated("plain"))].map(
          outcome,
        );
        await Promise.all([gate("leading"), gate("plain started")]);
      });
      const follower = b.evaluate(() => tabonce.lead("leader", () => {}));
      await pending(b, 1);
      await a.evaluate(trap);
      await a.evaluate(() => tabonce.ifFree("other", { waitTimeout: 1000 }, () => {}).catch(() => {}));
      await follower;
      assert.deepEqual(await a.evaluate(async () => [await calls[0], await gate("told")]), [{}, "ExitError"]);

      // A native hold never went through Go.
      assert.equal(await b.evaluate(isFree, "plain"), backend === "server");
      const plain = await a.evaluate(() => pass("plain end", "kept") ?? calls[1]);
      assert.equal(plain.value ?? plain.error, backend === "native" ? "kept" : "ExitError");

      assert.equal(await a.evaluate(async () => (await tabonce.once("key", () => "again")).value), "again");
      await waitFor("the watch to resume", () => a.evaluate(() => seen.includes("again")));
    });

    test("a Go tab and a JavaScript tab share a lock, a marker and a value", async (t) => {
      const [go, js] = await fixture.tabs(t, (await fixture.site(t, routes))[origin], 2);
      await startGo(go);
      await go.evaluate(() => goHold("锁") && gate("锁 started"));
      assert.deepEqual(await js.evaluate(() => tabonce.ifFree("锁", () => {})), { ran: false });
      await go.evaluate(() => pass("锁 end"));
      assert.equal(await js.evaluate(() => navigator.locks.request("锁", () => "mine")), "mine");

      assert.equal(await go.evaluate(() => goOnce("go first")), '{"by":"Go"}');
      const second = await js.evaluate(() => tabonce.once("go first", () => ({ by: "JavaScript" })));
      assert.deepEqual([second.ran, second.value], [false, { by: "Go" }]);
      await js.evaluate(() => tabonce.once("js first", () => ({ by: "JavaScript" })));
      assert.equal(await go.evaluate(() => goOnce("js first")), '{"by":"JavaScript"}');

      await js.evaluate(() => void tabonce.watch("value", (value) => pass("value", value)));
      assert.equal(await go.evaluate(() => goRefresh("value")), '{"by":"Go"}');
      assert.deepEqual(await js.evaluate(() => gate("value")), { by: "Go" });
      await js.evaluate(() =>
        tabonce.refresh("value", { maxAge: 0 }, ({ previous }) => [previous.by, "then JavaScript"]),
      );
      assert.equal(await go.evaluate(() => goRefresh("value")), '["Go","then JavaScript"]');
    });
  });
}

test("a marker that is not JSON is an error, and such a cached value is a miss", async (t) => {
  const tab = await fixture.tab(t, (await fixture.site(t, routes)).secure);
  await startGo(tab);
  await tab.evaluate(() => Promise.all([goOnce("binary marker"), goRefresh("binary value")]));
  const marker = await tab.evaluate(() => outcome(tabonce.once("binary marker", () => "again")));
  assert.equal(marker.error, "DataError");
  const value = await tab.evaluate(() =>
    tabonce.refresh("binary value", { maxAge: 60_000 }, ({ previous }) => [typeof previous]),
  );
  assert.deepEqual([value.ran, value.value], [true, ["undefined"]]);
});

test("a program of one's own does not fetch the library's, and one that is missing is a LoadError", async (t) => {
  const site = await fixture.site(t, routes);
  const tab = await fixture.tab(t, site.secure);
  await startGo(tab);
  assert.deepEqual(
    site.requests.filter((path) => path.endsWith(".wasm")),
    ["/gotab.wasm"],
  );
  assert.deepEqual(await tab.evaluate(() => ["Go", "fs", "process", "path"].filter((name) => name in self)), []);
  const { error, message } = await tab.evaluate(() => outcome(tabonce.run("/missing.wasm")));
  assert.deepEqual([error, /missing\.wasm.*404/.test(message)], ["LoadError", true]);
});
