// Eight tabs run every job while tabs are reloaded, crashed and frozen, connections are cut and the server is killed.
// Usage: make soak ARGS="--minutes 10 --native"
import assert from "node:assert/strict";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as harness from "../test/harness/index.mjs";
import { overlaps, startWitness } from "./witness.mjs";

const TABS = 8;
const DAY = 3_000;
const JOBS = ["cache", "report", "poll", "plain"];
const { sleep, waitFor } = harness;

const { values: flags } = parseArgs({
  options: { minutes: { type: "string", default: "10" }, native: { type: "boolean" } },
});
const duration = Number(flags.minutes) * 60_000;
assert.ok(duration >= 30_000, "--minutes must be a number, 0.5 or more");

process.env.GOFLAGS = `${process.env.GOFLAGS ?? ""} -tags=embed`;
const port = await harness.freePort();
const direct = `http://127.0.0.1:${port}`;
const server = await harness.startProcess(
  await harness.buildGo("./web/soak/server"),
  ["-http", `${port}`, "-data", harness.tempDir(), "-static", join(harness.root, "web/soak/page")],
  { url: `${direct}/healthz` },
);
const [proxy, witness, browser] = await Promise.all([
  harness.startProxy(port),
  startWitness(),
  harness.launchChromium(),
]);
const start = Date.now();
const host = flags.native ? "secure" : "insecure";
const url = `${proxy[host]}/?witness=${harness.origins(witness.port)[host]}&start=${start}&day=${DAY}`;

/** Keeps the Go program's memory in reach, which the JavaScript heap does not count. */
function watchGoMemory() {
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const made = await instantiate(...args);
    globalThis.goMemory = (made.instance ?? made).exports.mem;
    return made;
  };
}

async function open() {
  const tab = await harness.openTab(browser);
  await tab.evaluateOnNewDocument(watchGoMemory);
  await tab.goto(url);
  return tab;
}

const tabs = [];
while (tabs.length < TABS) tabs.push(await open());
const began = Date.now();

/** @param {number} from */
const anyTab = (from = 0) => from + Math.floor(Math.random() * (TABS - from));

// The first tab is never replaced, and the server lives through the second half, so that leaks have time to show.
const faults = {
  reload: () => tabs[anyTab(1)].reload(),
  async crash() {
    const i = anyTab(1);
    await Promise.all([
      new Promise((crashed) => tabs[i].once("error", crashed)),
      tabs[i].goto("chrome://crash").catch(() => {}),
    ]);
    await tabs[i].close();
    tabs[i] = await open();
  },
  async freeze() {
    const session = await tabs[anyTab()].createCDPSession();
    await session.send("Page.setWebLifecycleState", { state: "frozen" });
    await sleep(Math.random() * 4_000);
    await session.send("Page.setWebLifecycleState", { state: "active" });
    await session.detach();
  },
  cut: () => proxy.cut(),
  async kill() {
    await server.kill();
    await sleep(Math.random() * 2_000);
    await server.start();
  },
};
const inflicted = Object.fromEntries(Object.keys(faults).map((name) => [name, 0]));

/**
 * @param {number} share of the whole duration at which to stop
 * @param {string[]} kinds
 */
async function inflictUntil(share, kinds) {
  while (Date.now() < began + share * duration) {
    for (const kind of kinds.toSorted(() => Math.random() - 0.5)) {
      await faults[kind]();
      inflicted[kind]++;
      await sleep(1_000 + Math.random() * 1_000);
    }
  }
}

async function memory() {
  const session = await tabs[0].createCDPSession();
  await session.send("HeapProfiler.collectGarbage");
  const sample = {
    script: (await session.send("Runtime.getHeapUsage")).usedSize,
    go: await tabs[0].evaluate(() => goMemory.buffer.byteLength),
    server: Number(await (await fetch(`${direct}/memory`)).text()),
  };
  await session.detach();
  return sample;
}

/** @param {string} job */
const runsOf = (job) => witness.runs.filter((run) => run.job.startsWith(job));

try {
  const sparingTheServer = Object.keys(faults).filter((kind) => kind !== "kill");
  await inflictUntil(0.4, Object.keys(faults));
  await inflictUntil(0.5, sparingTheServer);
  const halfway = await memory();
  await inflictUntil(1, sparingTheServer);
  const [calm, atEnd] = [Date.now(), await memory()];
  for (const job of JOBS)
    await waitFor(`the ${job} job to run again`, () => runsOf(job).some((run) => run.start > calm + DAY));
  const reports = await (await fetch(`${direct}/reports`)).json();

  const runs = Object.fromEntries(JOBS.map((job) => [job, runsOf(job).length]));
  console.log({ faults: inflicted, runs, reports: reports.length, errors: witness.errors, bytes: { halfway, atEnd } });
  assert.deepEqual(overlaps(witness.runs), [], "two tabs ran a job at once");
  assert.deepEqual(reports, [...reports.keys()], "a day has no report, or two");
  assert.ok(reports.length > (calm - start) / DAY, "the last reports are missing");
  for (const [part, bytes] of Object.entries(atEnd)) {
    assert.ok(bytes < halfway[part] * 1.2 + 2 ** 20, `the ${part} memory grew`);
  }
  console.log("No overlap, one report a day, and flat memory.");
} finally {
  await Promise.all([browser.close(), server.stop()]);
  proxy.close();
  witness.close();
}
