// What JavaScript callers get when storage is raced for, closed, blocked, newer, full or denied.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { loader, page, pending, setUpFixture } from "./fixture/index.mjs";
import { launchChromium, snapshot, startServer, tempDir } from "./harness/index.mjs";

const fixture = setUpFixture();

/** Page functions that reach into the library's database. */
const tools = `<script>
  const opened = (...args) => new Promise((resolve) => (indexedDB.open(...args).onsuccess = (e) => resolve(e.target.result)));
  async function inStore(name, act) {
    const db = await opened(name);
    const transaction = db.transaction("records", "readwrite");
    const request = act(transaction.objectStore("records"));
    await new Promise((resolve) => (transaction.oncomplete = resolve));
    db.close();
    return request.result;
  }
  let runs = 0;
  const counted = () => ++runs;
  const isFree = (name) => navigator.locks.request(name, { ifAvailable: true }, (lock) => lock !== null);
</script>`;
const routes = { "/": page(tools + loader) };

test("ten first-ever tabs that start together share one scope", async (t) => {
  const tabs = await fixture.tabs(t, (await fixture.site(t)).insecure, 10);
  // Each has its runtime ready, and has yet to touch storage.
  await Promise.all(tabs.map((tab) => tab.evaluate(() => tabonce.backend())));
  assert.deepEqual(await tabs[0].evaluate(async () => (await indexedDB.databases()).map((db) => db.name)), []);
  const start = (at) => void setTimeout(() => navigator.locks.request("name", () => gate("never")), at - Date.now());
  const at = Date.now() + 200;
  await Promise.all(tabs.map((tab) => tab.evaluate(start, at)));
  for (const tab of tabs) {
    await pending(tab, 9);
    assert.equal((await snapshot(tab)).held.length, 1);
  }
});

// Each test has an origin of its own, and some of them wait out a timeout.
describe("faults", { concurrency: 2 }, () => {
  let demo;
  let blocking;
  before(async () => {
    const profile = tempDir();
    mkdirSync(join(profile, "Default"));
    writeFileSync(
      join(profile, "Default/Preferences"),
      JSON.stringify({ profile: { default_content_setting_values: { cookies: 2 } } }),
    );
    [demo, blocking] = await Promise.all([startServer(), launchChromium({ userDataDir: profile })]);
  });
  after(() => Promise.all([demo.stop(), blocking.close()]));

  for (const [backend, origin] of [
    ["native", "secure"],
    ["server", "insecure"],
  ]) {
    const database = `tabonce.jobs.${backend}`;
    const open = async (t) => fixture.tab(t, (await fixture.site(t, routes))[origin]);

    test(`${backend}: a blocked upgrade is a named error, and the lock is free`, async (t) => {
      const tab = await open(t);
      const result = await tab.evaluate(async (database) => {
        self.stubborn = await opened(database, 1);
        await new Promise((resolve) => (indexedDB.deleteDatabase(database).onblocked = resolve));
        return outcome(tabonce.once("key", counted));
      }, database);
      assert.deepEqual([result.error, result.ran], ["StorageBlockedError", false]);
      assert.deepEqual(await tab.evaluate(async () => [runs, await isFree("key")]), [0, true]);
      assert.equal(await tab.evaluate(async () => stubborn.close() ?? (await tabonce.once("key", counted)).value), 1);
    });

    test(`${backend}: a newer record or database is a named error, and is left alone`, async (t) => {
      const tab = await open(t);
      const facts = await tab.evaluate(async (database) => {
        await tabonce.once("other", () => {});
        await inStore(database, (store) => store.put(Uint8Array.of(99, 1), "record/key"));
        const calls = [
          tabonce.once("key", counted),
          tabonce.refresh("key", { maxAge: 0 }, counted),
          tabonce.poll("key", { every: 10 }, counted),
        ];
        const errors = (await Promise.all(calls.map(outcome))).map((result) => result.error);
        const record = [...(await inStore(database, (store) => store.get("record/key")))];
        (await opened(database, 99)).close();
        errors.push((await outcome(tabonce.once("third", counted))).error);
        return { errors, record, runs, free: await isFree("key") };
      }, database);
      assert.deepEqual(facts, { errors: Array(4).fill("VersionError"), record: [99, 1], runs: 0, free: true });
    });

    test(`${backend}: a database closed or wiped before the marker is written still leaves one report`, async (t) => {
      const site = await fixture.site(t, { "/page": routes["/"] }, demo.port);
      const tab = await fixture.tab(t, `${site[origin]}/page`);
      await tab.evaluate((room) => {
        const { transaction } = IDBDatabase.prototype;
        IDBDatabase.prototype.transaction = function (...args) {
          if (this.name.startsWith("tabonce.jobs")) self.connection = this;
          return transaction.apply(this, args);
        };
        self.answers = [];
        self.report = (key, fault) =>
          tabonce.once(key, async ({ idempotencyKey }) => {
            const headers = { "Idempotency-Key": idempotencyKey, "Demo-Room": room };
            const response = await fetch("/demo/api/report/all", {
              method: "POST",
              headers,
              body: '{"day":"2030-01-31"}',
            });
            const { text } = await response.json();
            answers.push([text, response.headers.get("Idempotent-Replayed")]);
            await fault?.();
            return text;
          });
      }, t.name);

      const closed = await tab.evaluate(async () => [
        await report("closed", () => connection.close()),
        await report("closed"),
      ]);
      assert.deepEqual([closed[0].ran, closed[1].ran, closed[1].value], [true, false, closed[0].value]);

      await tab.evaluate(() => begin("wipe", outcome(report("wiped", gated("wipe")))));
      const session = await tab.createCDPSession();
      await session.send("Storage.clearDataForOrigin", { origin: site[origin], storageTypes: "indexeddb" });
      // On the arbiter the scope is wiped too, and the lock goes with it.
      assert.match((await tab.evaluate(() => pass("wipe end") ?? running)).error, /^(SupersededError|LockLostError)$/);
      const { value } = await tab.evaluate(() => report("wiped"));
      assert.match(value, /^Report \d+/);
      assert.deepEqual((await tab.evaluate(() => answers)).slice(1), [
        [value, null],
        [value, "true"],
      ]);
    });

    test(`${backend}: a connection that starts failing during a job is replaced, and the job is recorded`, async (t) => {
      const tab = await open(t);
      const results = await tab.evaluate(async () => {
        const { transaction } = IDBDatabase.prototype;
        const connections = new Set();
        IDBDatabase.prototype.transaction = function (...args) {
          connections.add(this);
          return transaction.apply(this, args);
        };
        const lost = () => {
          throw new DOMException("Connection to Indexed Database server lost.", "UnknownError");
        };
        const job = () => {
          for (const connection of connections) connection.transaction = lost;
          return counted();
        };
        return [await tabonce.once("key", job), await tabonce.once("key", job)].map(({ value }) => value);
      });
      assert.deepEqual(results, [1, 1]);
    });

    test(`${backend}: full storage is a named error that says whether the work ran`, async (t) => {
      const limit = async (tab, quotaSize) => {
        const session = await tab.createCDPSession();
        await session.send("Storage.overrideQuotaForOrigin", { origin: new URL(tab.url()).origin, quotaSize });
      };
      const tab = await open(t);
      await limit(tab, 500_000);
      const late = await tab.evaluate(() =>
        outcome(tabonce.once("key", () => counted() && Array.from({ length: 200_000 }, Math.random))),
      );
      assert.deepEqual([late.error, late.ran], ["QuotaExceededError", true]);
      assert.match(late.message, /the job ran/);
      assert.equal(late.returned.length, 200_000);
      assert.equal((await tab.evaluate(() => tabonce.once("key", counted))).ran, false);

      // A key is part of its claim, so a long one is the first thing not to fit.
      const early = await tab.evaluate(async (database) => {
        const noise = (length) => crypto.getRandomValues(new Uint8Array(length));
        const db = await opened(database);
        for (let size = 65_536, key = 0; size >= 64; key++) {
          const transaction = db.transaction("records", "readwrite");
          transaction.objectStore("records").put(noise(size), `ballast ${key}`);
          const { type } = await new Promise((resolve) => (transaction.oncomplete = transaction.onabort = resolve));
          if (type === "abort") size /= 4;
        }
        return outcome(tabonce.once("k".repeat(4000), counted));
      }, database);
      assert.deepEqual([early.error, early.ran, await tab.evaluate(() => runs)], ["QuotaExceededError", false, 1]);
    });

    const everything = async () => {
      const calls = [navigator.locks.request("key", counted), navigator.locks.query()];
      const helpers = { ifFree: {}, once: {}, refresh: { maxAge: 0 }, lead: {}, poll: { every: 10 } };
      for (const [helper, options] of Object.entries(helpers)) calls.push(tabonce[helper]("key", options, counted));
      return [(await Promise.all(calls.map(outcome))).map((result) => result.error), runs];
    };
    const denied = [Array(7).fill("SecurityError"), 0];

    test(`${backend}: in a sandboxed frame nothing runs`, async (t) => {
      const site = await fixture.site(t, {
        "/": page(`${loader}<iframe sandbox="allow-scripts" src="/frame"></iframe>`),
        "/frame": routes["/"],
      });
      const tab = await fixture.tab(t, site[origin]);
      const frame = await tab.waitForFrame((each) => each.url().endsWith("/frame"));
      assert.deepEqual(await frame.evaluate(everything), denied);
    });

    test(`${backend}: with site data blocked nothing runs`, async (t) => {
      const tab = await fixture.tab(t, (await fixture.site(t, routes))[origin], blocking);
      assert.deepEqual(await tab.evaluate(everything), denied);
    });
  }
});
