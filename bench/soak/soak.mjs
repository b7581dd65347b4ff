// Eight tabs run every job while tabs, connections and servers fail. No two may ever run one job at once.
// Usage: make soak ARGS="--minutes 10 --engine chromium|firefox|webkit --native|--local"
// With neither --native nor --local, the locks are the arbiter's. With --local, the server has no arbiter.

import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { engines, origins, sleep, waitFor } from "../../web/test/harness/index.mjs";
import { overlaps, startRecorder } from "./recorder.mjs";
import { startApp, startArbiterRoute } from "./servers.mjs";
import { openTabs } from "./tabs.mjs";

const TABS = 8;
const DAY = 3_000;
const JOBS = ["cache", "report", "poll", "plain"];

const { values: flags } = parseArgs({
  options: {
    minutes: { type: "string", default: "10" },
    engine: { type: "string", default: "chromium" },
    native: { type: "boolean" },
    local: { type: "boolean" },
  },
});
const duration = Number(flags.minutes) * 60_000;
assert.ok(duration >= 30_000, "--minutes must be a number, 0.5 or more");
assert.ok(Object.hasOwn(engines, flags.engine), `--engine must be one of ${Object.keys(engines).join(", ")}`);
assert.ok(!(flags.native && flags.local), "--native and --local cannot be used together");
const backend = flags.native ? "native" : flags.local ? "local" : "server";
const host = flags.native ? "secure" : "insecure";

const app = await startApp(!flags.local);
const arbiterRoute = flags.local ? undefined : await startArbiterRoute(app.server, TABS);
const [recorder, browser] = await Promise.all([startRecorder(), engines[flags.engine]()]);
const start = Date.now();

/** @param {number} tab */
function pageURL(tab) {
  const query = new URLSearchParams({ recorder: origins(recorder.port)[host], start, day: DAY });
  query.set("fallback", flags.local ? "local" : "arbiter");
  if (arbiterRoute) query.set("arbiter", `${arbiterRoute.proxies[tab][host]}/tabonce/ws`);
  return `${app.proxy[host]}/?${query}`;
}

/** @type {Record<string, number>} */
const faultCounts = {};

/**
 * Causes all the faults in a random order, again and again.
 * @param {number} deadline
 * @param {Record<string, () => unknown>} faults
 */
async function injectUntil(deadline, faults) {
  while (Date.now() < deadline) {
    for (const [name, inject] of Object.entries(faults).toSorted(() => Math.random() - 0.5)) {
      await inject();
      faultCounts[name] = (faultCounts[name] ?? 0) + 1;
      await sleep(1_000 + Math.random() * 1_000);
    }
  }
}

/** @param {string} path */
const askServer = async (path) => (await fetch(app.server.url + path)).json();

/** @param {string} job */
const runsOf = (job) => recorder.runs.filter((run) => run.job.startsWith(job));

try {
  const tabs = await openTabs(browser, flags.engine, [...Array(TABS).keys()].map(pageURL));
  assert.equal(await tabs.first.evaluate(() => tabonce.backend()), backend);
  if (flags.local) assert.equal((await fetch(`${app.server.url}/tabonce/ws`)).status, 404, "an arbiter is mounted");
  const faults = { ...tabs.faults, ...app.faults, ...arbiterRoute?.faults };
  const allFaults = { ...faults, ...app.restarts };
  console.log(`In ${flags.engine}, on ${backend} locks, with these faults: ${Object.keys(allFaults).join(", ")}.`);
  const memory = async () => ({ ...(await tabs.memory()), server: await askServer("/memory") });

  // The server is not restarted in the second half, so that a leak in it has time to show.
  const began = Date.now();
  await injectUntil(began + 0.4 * duration, allFaults);
  await injectUntil(began + 0.5 * duration, faults);
  const halfway = await memory();
  await injectUntil(began + duration, faults);
  const [faultsEnded, atEnd] = [Date.now(), await memory()];
  for (const job of JOBS)
    await waitFor(`the ${job} job to run again`, () => runsOf(job).some((run) => run.start > faultsEnded + DAY));

  const reports = await askServer("/reports");
  const lifelines = await tabs.first.evaluate(
    async () => (await indexedDB.databases()).filter(({ name }) => name.includes("lifeline")).length,
  );
  console.log({
    faults: faultCounts,
    runs: Object.fromEntries(JOBS.map((job) => [job, runsOf(job).length])),
    reports: reports.length,
    lifelines,
    errors: recorder.errors,
    bytes: { halfway, atEnd },
  });
  assert.deepEqual(overlaps(recorder.runs), [], "two tabs ran a job at once");
  assert.deepEqual(reports, [...reports.keys()], "a day has no report, or two");
  assert.ok(reports.length > (faultsEnded - start) / DAY, "the last reports are missing");
  assert.ok(lifelines <= 2 * TABS, "the lifelines of dead tabs are left");
  for (const [part, bytes] of Object.entries(atEnd)) {
    assert.ok(bytes < halfway[part] * 1.2 + 2 ** 20, `the ${part} memory grew`);
  }
  console.log("No overlap, one report a day, and flat memory.");
} finally {
  await Promise.all([browser.close(), app.close(), arbiterRoute?.close(), recorder.close()]);
}
