// Eight tabs run every job while tabs, connections, a proxy, the arbiter and its store all fail.
// Usage: make soak ARGS="--minutes 10 --native" or ARGS=--local
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import * as harness from "../../web/test/harness/index.mjs";
import { overlaps, startWitness } from "./witness.mjs";

const TABS = 8;
const DAY = 3_000;
const LEASE = 4_000;
const JOBS = ["cache", "report", "poll", "plain"];
const { sleep, waitFor } = harness;

const { values: flags } = parseArgs({
  options: { minutes: { type: "string", default: "10" }, native: { type: "boolean" }, local: { type: "boolean" } },
});
const duration = Number(flags.minutes) * 60_000;
assert.ok(duration >= 30_000, "--minutes must be a number, 0.5 or more");

process.env.GOFLAGS = `${process.env.GOFLAGS ?? ""} -tags=embed`;
const command = await harness.buildGo("./bench/soak/server");

async function startServer() {
  const [port, data] = [await harness.freePort(), harness.tempDir()];
  const settings = {
    http: port,
    data,
    reports: join(harness.tempDir(), "reports.db"),
    static: join(harness.root, "bench/soak/page"),
    lease: `${LEASE}ms`,
    origins: "*",
  };
  const args = Object.entries(settings).map(([flag, value]) => `-${flag}=${value}`);
  const server = await harness.startProcess(command, args, { url: `http://127.0.0.1:${port}/healthz` });
  return Object.assign(server, { port, data });
}

// Each tab reaches the arbiter through a proxy of its own, Caddy and a load balancer.
// During a split, the balancer sends half of the new sockets to an arbiter with another store.
const [server, stray] = await Promise.all([startServer(), startServer()]);
const direct = `http://127.0.0.1:${server.port}`;
let split = false;
const balancer = await harness.startProxy(() => (split && Math.random() < 0.5 ? stray : server).port);
const [proxy, caddy, witness, browser] = await Promise.all([
  harness.startProxy(server.port),
  harness.startCaddy(balancer.port),
  startWitness(),
  harness.launchChromium(),
]);
const lines = await Promise.all(Array.from({ length: TABS }, () => harness.startProxy(caddy.port)));
const start = Date.now();
const host = flags.native ? "secure" : "insecure";
const url = `${proxy[host]}/?witness=${harness.origins(witness.port)[host]}&fallback=${flags.local ? "local" : "arbiter"}&start=${start}&day=${DAY}`;

/** Keeps the Go program's memory in reach, which the JavaScript heap does not count. */
function watchGoMemory() {
  const { instantiate } = WebAssembly;
  WebAssembly.instantiate = async (...args) => {
    const made = await instantiate(...args);
    globalThis.goMemory = (made.instance ?? made).exports.mem;
    return made;
  };
}

/** @param {number} i */
async function open(i) {
  const tab = await harness.openTab(browser);
  await tab.evaluateOnNewDocument(watchGoMemory);
  await tab.goto(`${url}&arbiter=${lines[i][host]}/tabonce/ws`);
  return tab;
}

const tabs = [];
while (tabs.length < TABS) tabs.push(await open(tabs.length));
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
    tabs[i] = await open(i);
  },
  async freeze() {
    const session = await tabs[anyTab()].createCDPSession();
    await session.send("Page.setWebLifecycleState", { state: "frozen" });
    await sleep(Math.random() * 4_000);
    await session.send("Page.setWebLifecycleState", { state: "active" });
    await session.detach();
  },
  cut() {
    for (const each of [proxy, ...lines]) each.cut();
  },
  async isolate() {
    const line = lines[anyTab()];
    line.stall();
    await sleep(Math.random() * 2 * LEASE);
    line.heal();
  },
  reloadCaddy: () => caddy.reload(),
  async split() {
    split = true;
    balancer.cut();
    await sleep(Math.random() * LEASE);
    split = false;
    balancer.cut();
  },
  /** The jobs' own database is spared, since the test counts on their markers. */
  signOut: () =>
    tabs[anyTab()].evaluate(async () => {
      const remove = ({ name }) =>
        new Promise((onsuccess) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess }));
      await Promise.all((await indexedDB.databases()).filter(({ name }) => !name.includes("jobs")).map(remove));
    }),
  async loseStore() {
    await server.kill();
    rmSync(server.data, { recursive: true });
    await server.start();
  },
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
  const sparingTheServer = Object.keys(faults).filter((kind) => kind !== "kill" && kind !== "loseStore");
  await inflictUntil(0.4, Object.keys(faults));
  await inflictUntil(0.5, sparingTheServer);
  const halfway = await memory();
  await inflictUntil(1, sparingTheServer);
  const [calm, atEnd] = [Date.now(), await memory()];
  for (const job of JOBS)
    await waitFor(`the ${job} job to run again`, () => runsOf(job).some((run) => run.start > calm + DAY));
  const reports = await (await fetch(`${direct}/reports`)).json();
  const lifelines = await tabs[0].evaluate(
    async () => (await indexedDB.databases()).filter(({ name }) => name.includes("lifeline")).length,
  );

  const runs = Object.fromEntries(JOBS.map((job) => [job, runsOf(job).length]));
  console.log({
    faults: inflicted,
    runs,
    reports: reports.length,
    lifelines,
    errors: witness.errors,
    bytes: { halfway, atEnd },
  });
  assert.deepEqual(overlaps(witness.runs), [], "two tabs ran a job at once");
  assert.deepEqual(reports, [...reports.keys()], "a day has no report, or two");
  assert.ok(reports.length > (calm - start) / DAY, "the last reports are missing");
  assert.ok(lifelines <= 2 * TABS, "the lifelines of dead tabs are left");
  for (const [part, bytes] of Object.entries(atEnd)) {
    assert.ok(bytes < halfway[part] * 1.2 + 2 ** 20, `the ${part} memory grew`);
  }
  console.log("No overlap, one report a day, and flat memory.");
} finally {
  await Promise.all([browser.close(), server.stop(), stray.stop(), caddy.stop()]);
  for (const each of [proxy, balancer, witness, ...lines]) each.close();
}
