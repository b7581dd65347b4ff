// The demo's main path in Firefox and WebKit. demo-jobs.test.mjs has all of it, in Chromium.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openDemo } from "./demo/driver.mjs";
import { launchFirefox, launchWebKit, startServer, waitFor } from "./harness/index.mjs";

const backEnds = { secure: "native", insecure: "arbiter" };

describe("three demo tabs make one report and have one poller, who is replaced", () => {
  for (const [engine, launch] of Object.entries({ firefox: launchFirefox, webkit: launchWebKit })) {
    test(`in ${engine}`, async (t) => {
      const [server, browser] = await Promise.all([startServer(), launch()]);
      t.after(() => Promise.all([browser.close(), server.stop()]));

      for (const [origin, backEnd] of Object.entries(backEnds)) {
        await t.test(`at the ${origin} origin`, async (t) => {
          const demo = await openDemo(browser, server, server[origin], 3);
          t.after(demo.close);
          assert.equal(await demo.backend(), backEnd);
          await demo.loaded();
          const { triggers, requests, executions } = await demo.tally("report/all");
          assert.deepEqual({ triggers, requests, executions }, { triggers: 3, requests: 1, executions: 1 });
          for (const tab of demo.tabs) {
            for (const job of ["report", "cache", "orders"]) {
              const shown = () => demo.text(`.result[data-value=${job}]`, tab);
              await waitFor(`the ${job} to show`, async () => /fetched by/.test(await shown()));
            }
          }
          assert.equal((await demo.tally("orders/poll")).peak, 1);

          await (await demo.leader()).close();
          await demo.until("the tab to go", (room) => room.tabs.length === 2);
          await demo.logged("orders", "completed", undefined, Date.now());
          await demo.leader();
          assert.deepEqual(
            demo.tabs.flatMap((tab) => tab.errors),
            [],
          );
        });
      }
    });
  }
});
