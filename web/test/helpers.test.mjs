// The job helpers from JavaScript. The tests in helpers/ run on every back end, and those below on one.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { loader, ORIGINS, page, setUpFixture } from "./fixture/index.mjs";
import { launchWebKit, openTab, sleep, startArbiter, startServer, tempDir } from "./harness/index.mjs";
import { testCancellation } from "./helpers/cancellation.mjs";
import { testErrors } from "./helpers/errors.mjs";
import { testEvents } from "./helpers/events.mjs";
import { testFreezing } from "./helpers/freezing.mjs";
import { testLead } from "./helpers/lead.mjs";
import { testOnce } from "./helpers/once.mjs";
import { testRefresh } from "./helpers/refresh.mjs";
import { setUpSuite } from "./helpers/suite.mjs";

const fixture = setUpFixture();

const topics = [testOnce, testRefresh, testLead, testCancellation, testErrors, testEvents];

for (const backend of Object.keys(ORIGINS)) {
  describe(backend, () => {
    const suite = setUpSuite(fixture, backend);
    for (const topic of [...topics, testFreezing]) topic(suite);
  });
}

// The local fallback depends most on the engine, since all of it runs on IndexedDB.
for (const engine of ["firefox", "webkit"]) {
  describe(`local, in ${engine}`, () => {
    const suite = setUpSuite(fixture, "local", engine);
    for (const topic of topics) topic(suite);
  });
}

test("a token that is rotated during an outage of the arbiter is stored", async (t) => {
  const server = await startServer({ pages: tempDir(), lease: 1000 });
  t.after(() => server.stop());
  const tab = await fixture.tab(t, (await fixture.site(t, {}, server.port)).insecure);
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
  const site = await fixture.site(t, {
    "/none": page(`<script>delete self.WebAssembly</script>${loader}`),
    "/forbidden": page(loader, { "Content-Security-Policy": "script-src 'self'" }),
  });
  for (const path of ["/none", "/forbidden"]) {
    const tab = await fixture.tab(t, site.secure + path);
    const lead = () => outcome(tabonce.lead("name", { signal: AbortSignal.timeout(20_000) }, () => {}));
    assert.equal((await tab.evaluate(lead)).error, "LoadError");
  }
});

test("a key that is too long for WebKit's native locks is refused with the limit", async (t) => {
  const webkit = await launchWebKit();
  t.after(() => webkit.close());
  const tab = await openTab(webkit, (await fixture.site(t)).secure);
  const [backend, longest, ...tooLong] = await tab.evaluate(() => {
    const [key, job] = ["k".repeat(1025), () => "ran"];
    const calls = [tabonce.backend(), tabonce.once(key.slice(1), job), tabonce.once(key, job), tabonce.lead(key, job)];
    return Promise.all(calls.map(outcome));
  });
  assert.deepEqual([backend.value, longest.value?.value], ["native", "ran"]);
  for (const { error, message } of tooLong) assert.match(`${error}: ${message}`, /^NotSupportedError: .*1024/);
});

test("tabonce.devices gives growing tokens beside native locks, and has no marker helpers", async (t) => {
  const app = await fixture.site(t, { "/user": { headers: { "Tabonce-User": "someone" } } });
  const arbiter = await startArbiter({ args: ["-user-url", `http://127.0.0.1:${app.port}/user`] });
  const tab = await fixture.tab(t, (await fixture.site(t, {}, arbiter.port)).secure);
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
  const tab = await fixture.tab(t, (await fixture.site(t)).secure);
  const { error } = await tab.evaluate(() => outcome(tabonce.devices.request("name", () => {})));
  assert.equal(error, "NotAllowedError");
});
