// The demo's counts, and what its tabs say after faults, reloads and restarts. All tabs but the last are hidden.

import { after, before, describe } from "node:test";
import { testCounts } from "./demo/counts.mjs";
import { openDemo } from "./demo/driver.mjs";
import { testPoller } from "./demo/poller.mjs";
import { testReport } from "./demo/report.mjs";
import { launchChromium, startServer } from "./harness/index.mjs";

const addresses = {
  native: (server) => server.https,
  arbiter: (server) => server.insecure,
  local: (server) => `${server.insecure}/?backend=local`,
};

const suites = [
  { name: "the poller", tests: testPoller, tabs: 3, backends: ["native", "arbiter", "local"] },
  { name: "the report", tests: testReport, tabs: 3, backends: ["native", "arbiter"] },
  { name: "the counts", tests: testCounts, tabs: 5, backends: ["native", "arbiter"] },
];

// Most of the time goes on waiting, so the suites run side by side, each in a profile and window of its own.
describe("the demo", { concurrency: 4 }, () => {
  let browser;
  before(async () => {
    // Hidden tabs' timers are throttled, but their processes keep their priority, or a busy machine would starve them.
    const ignoreDefaultArgs = ["--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows"];
    browser = await launchChromium({ ignoreDefaultArgs });
  });
  after(() => browser.close());

  for (const { name, tests, tabs, backends } of suites) {
    for (const backend of backends) {
      describe(`${backend}: ${name}`, { concurrency: false }, () => {
        const suite = { backend };
        before(async () => {
          suite.server = await startServer({ lease: 6000 });
          const profile = await browser.createBrowserContext();
          suite.demo = await openDemo(profile, suite.server, addresses[backend](suite.server), tabs);
        });
        after(() => Promise.all([suite.demo?.close(), suite.server?.stop()]));
        tests(suite);
      });
    }
  }
});
