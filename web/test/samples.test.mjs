// Runs the samples of the manual.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { script, setUpFixture } from "./fixture/index.mjs";
import { root } from "./harness/index.mjs";

const fixture = setUpFixture();
const sample = (name) => script(readFileSync(join(root, "examples/javascript", name)));

test("the patterns each run once across two tabs", async (t) => {
  const site = await fixture.site(t, {
    "/patterns.js": sample("patterns.js"),
    "/api/report": { body: '"report"' },
    "/api/orders": { body: '"orders"' },
  });
  const use = async () => {
    const { plainLock, dailyReport, pollOrders } = await import("/patterns.js");
    await plainLock(() => pass("written", "written"));
    const { stop, unwatch, polling } = await pollOrders((orders) => pass("orders", orders));
    const results = await Promise.all([gate("written"), dailyReport("user"), gate("orders")]);
    stop.abort();
    unwatch();
    await polling;
    return results;
  };
  const tabs = await fixture.tabs(t, site.insecure, 2);
  await Promise.all(tabs.map((tab) => tab.evaluate(() => tabonce.backend())));
  assert.deepEqual(
    await Promise.all(tabs.map((tab) => tab.evaluate(use))),
    Array(2).fill(["written", "report", "orders"]),
  );
  assert.equal(site.requests.filter((path) => path === "/api/report").length, 1);
});

test("a worker is configured for another folder", async (t) => {
  const routes = { "/worker.js": sample("worker.js") };
  const loader = await (await fetch(`http://127.0.0.1:${fixture.server.port}/tabonce/tabonce.js`)).text();
  for (const name of ["tabonce.js", ...loader.match(/runtime-\w+\.js|tabonce-\w+\.wasm/g)]) {
    routes[`/lib/${name}`] = (req, res, forward) => forward(Object.assign(req, { url: `/tabonce/${name}` }), res);
  }
  const tab = await fixture.tab(t, (await fixture.site(t, routes)).secure);
  const { data } = await tab.evaluate(
    () => new Promise((resolve) => (new Worker("/worker.js").onmessage = ({ data }) => resolve({ data }))),
  );
  assert.equal(data, "server");
});
