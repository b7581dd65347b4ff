// The conformance suite and the differential test, on native locks and on both fallbacks. Native locks are the reference.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { engines, openTab, snapshot, startServer, startSite } from "./harness/index.mjs";

let server;
let site;
let otherPort;
before(async () => {
  server = await startServer({ pages: import.meta.dirname });
  [site, otherPort] = await Promise.all([startSite(server.port), startSite(server.port)]);
});
after(() => Promise.all([server.stop(), site.close(), otherPort.close()]));

const origins = { "native locks": "secure", "the arbiter": "insecure", "the local fallback": "local" };

const runners = {
  page: async (context) => (await import("./suite.js")).runCases(context),
  worker: (context) =>
    new Promise((resolve, reject) => {
      // The page makes the suite's second worker: inside a worker, Firefox can block for good in `new Worker`.
      const [worker, agent] = [new Worker("worker.js"), new Worker("agent.js")];
      const { port1, port2: sibling } = new MessageChannel();
      port1.onmessage = ({ data, ports }) => (data === "end" ? agent.terminate() : agent.postMessage(data, ports));

      let watchdog;
      function onCase(title) {
        clearTimeout(watchdog);
        watchdog = setTimeout(() => reject(new Error(`the worker is stuck at: ${title}`)), 60_000);
      }
      onCase("the start");
      worker.onmessage = ({ data }) => (typeof data === "string" ? onCase(data) : resolve(data));
      worker.onerror = ({ message }) => reject(new Error(message));
      worker.postMessage({ ...context, sibling }, [sibling]);
    }),
};

for (const [name, launch] of Object.entries(engines)) {
  describe(name, () => {
    let browser;
    before(async () => {
      browser = await launch();
    });
    after(() => browser.close());

    async function open(t, origin) {
      const native = origin === "secure";
      const tab = await openTab(browser, `${server[origin] ?? site[origin]}/conformance/page.html`);
      t.after(() => tab.close());
      const facts = await tab.evaluate(() => [
        isSecureContext,
        String(navigator.locks.request).includes("[native code]"),
      ]);
      assert.deepEqual(facts, [native, native]);
      await snapshot(tab);
      return tab;
    }

    for (const [backEnd, origin] of Object.entries(origins)) {
      for (const [place, run] of Object.entries(runners)) {
        test(`the suite passes on ${backEnd} in a ${place}`, async (t) => {
          const context = { browser: name, native: origin === "secure", otherOrigin: otherPort[origin] };
          const results = await (await open(t, origin)).evaluate(run, context);
          for (const { title, error } of results) await t.test(title, () => assert.equal(error, undefined));
          assert.ok(results.length > 60);
        });
      }
    }

    // SEED=n runs that seed alone, and SEEDS=n runs more of them.
    test("random sequences of calls leave the same trace on native locks and on each fallback", async (t) => {
      const tabs = [];
      for (const origin of Object.values(origins)) tabs.push(await open(t, origin));
      const { SEED, SEEDS = 12 } = process.env;
      const seeds = SEED ? [Number(SEED)] : Array.from({ length: SEEDS }, (_, i) => i + 1);
      const run = async (...args) => (await import("./differential.js")).runSequence(...args);
      let seen = "";
      for (const seed of seeds) {
        const [native, ...fallbacks] = await Promise.all(
          tabs.map((tab) => tab.evaluate(run, seed, 60, name === "chromium")),
        );
        await t.test(`seed ${seed}`, () => assert.deepEqual(fallbacks, [native, native]));
        seen += JSON.stringify(native);
      }
      for (const outcome of SEED
        ? []
        : ["with null", "value of", "thrown by", "abort of", "AbortError", "NotSupportedError"]) {
        assert.ok(seen.includes(outcome), `no sequence had the outcome "${outcome}"`);
      }
    });
  });
}
