// tabonce/testing, as the npm package has it. No browser is involved.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { tempDir, waitFor } from "./harness/index.mjs";
import { example, installPackage, sh } from "./install/steps.mjs";

const home = tempDir();
let installed;
let createBrowser;

before(async () => {
  installed = await installPackage(home);
  ({ createBrowser } = await import(join(installed, "dist/npm/testing.mjs")));
});

function tabs(t, count) {
  const browser = createBrowser();
  t.after(browser.close);
  return Array.from({ length: count }, browser.tab);
}

const untilAborted = ({ signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve));

test("the manual's example passes, and its process ends by itself", async () => {
  cpSync(example("testing"), home, { recursive: true });
  const output = await sh(
    home,
    `echo '{"type": "module"}' >package.json; env -u NODE_TEST_CONTEXT node report.test.js`,
  );
  assert.match(output, /pass 1\b/);
});

test("a process waits for its calls, and not for the time limits of those that are over", async () => {
  const program = `import { createBrowser } from "tabonce/testing";
    const tab = createBrowser().tab();
    await new Promise((held) => tab.ifFree("held", { runTimeout: 3_600_000 }, () => new Promise(() => held())));
    console.log(await tab.once("held", { waitTimeout: 1500 }, () => {}).catch((error) => error.name));
    tab.close();`;
  assert.equal(await sh(home, `node --input-type=module -e '${program}'`), "WaitTimeoutError");
});

test("a tab has all that the package exports, and no global is touched", async (t) => {
  const { default: _, ...exported } = await import(join(installed, "dist/npm/portable.mjs"));
  const [tab] = tabs(t, 1);
  assert.deepEqual(Object.keys(tab).sort(), [...Object.keys(exported), "close", "locks"].sort());
  assert.equal(await tab.backend(), "memory");
  assert.deepEqual([globalThis.tabonce, globalThis.LockManager], [undefined, undefined]);
});

test("browsers share nothing", async (t) => {
  for (const value of [1, 2]) assert.equal((await tabs(t, 1)[0].once("key", () => value)).value, value);
});

test("tabs share values and events, and know their own", async (t) => {
  const [a, b] = tabs(t, 2);
  const [seen, local] = [[], { a: [], b: [] }];
  b.watch("key", (value) => seen.push(value));
  for (const [name, tab] of Object.entries({ a, b })) {
    tab.onEvent((event) => event.type === "completed" && local[name].push(event.local));
  }
  await a.refresh("key", { maxAge: 0 }, () => ({ n: 1 }));
  await waitFor("the first value", () => seen.length === 1);
  await b.refresh("key", { maxAge: 0 }, ({ previous }) => ({ n: previous.n + 1 }));
  await waitFor("the values and events", () => seen.length + local.a.length + local.b.length === 6);
  assert.deepEqual([seen, local], [[{ n: 1 }, { n: 2 }], { a: [true, false], b: [false, true] }]);
});

test("closing the leader's tab stops its job, and another tab leads", async (t) => {
  const [a, b] = tabs(t, 2);
  const log = [];
  a.lead("leader", (run) => log.push("a leads") && untilAborted(run).then(() => log.push("a stops")));
  await waitFor("a leader", () => log.length);
  const follower = b.lead("leader", () => log.push("b leads"));
  await waitFor("a follower", async () => (await b.locks.query()).pending.length);
  assert.equal(await b.locks.request("leader", { ifAvailable: true }, (lock) => lock), null);
  a.close();
  await follower;
  assert.deepEqual(log.sort(), ["a leads", "a stops", "b leads"]);
  await assert.rejects(a.backend(), { name: "InvalidStateError" });
});

test("errors are those of a browser", async (t) => {
  const [a, b] = tabs(t, 2);
  await new Promise((resolve) => a.locks.request("held", () => new Promise(() => resolve())));
  await assert.rejects(b.once("held", { waitTimeout: 1 }, assert.fail), { name: "WaitTimeoutError" });
  await assert.rejects(b.refresh("key", {}, assert.fail), TypeError);
});

test("tabs share a service and an outbox, and take over from one that closes", async (t) => {
  const [a, b] = tabs(t, 2);
  const items = [];
  for (const [name, tab] of Object.entries({ a, b })) {
    tab.serve("service", () => ({ who: () => name }));
    tab.drain("outbox", (item) => items.push(`${name} ${item}`));
  }
  assert.equal(await b.call("service", "who"), "a");
  await b.enqueue("outbox", 1);
  await waitFor("the first item", () => items.length === 1);
  a.close();
  assert.equal(await b.call("service", "who", [], { retry: true }), "b");
  await b.enqueue("outbox", 2);
  await waitFor("the second item", () => items.includes("b 2"));
  assert.equal(items[0], "a 1");
});
