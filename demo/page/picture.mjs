// @ts-check
// Runs the report at each level of protection in real tabs, and saves the README's picture.

import { join } from "node:path";
import { openDemo } from "../../web/test/demo/driver.mjs";
import { launchChromium, root, startServer } from "../../web/test/harness/index.mjs";

const tabCount = 4;
const [server, browser] = await Promise.all([startServer(), launchChromium()]);
try {
  const demo = await openDemo(browser, server, server.https, tabCount);
  const tab = demo.tabs[tabCount - 1];
  await tab.setViewport({ width: 1240, height: 900 });
  await tab.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "light" }]);
  await demo.loaded();
  for (const report of ["none", "lock", "marker"]) {
    await demo.logged("orders", "completed", undefined, Date.now() + 1000);
    await demo.choose({ report });
    await demo.eventsOfRuns("report", tabCount, () => demo.click("[data-all=report]"));
  }
  await demo.choose({ report: "all" });
  await demo.logged("orders", "completed", undefined, Date.now() + 1000);
  await tab.screenshot({ path: join(root, "docs/demo.png"), clip: { x: 0, y: 0, width: 1240, height: 650 } });
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
