// @ts-check
// make bench ARGS="cycle etcd" prints those tables, and with no names all of them.
// A missed target is marked in its row. Only a failure to measure is an error.

import { availableParallelism, cpus, loadavg } from "node:os";
import { judge, table } from "./figures.mjs";
import { failover, firefoxFailover } from "./rows/failover.mjs";
import { go, javascript } from "./rows/jobs.mjs";
import { cold, size } from "./rows/loading.mjs";
import { cycle, fresh, handOffs, trips } from "./rows/locks.mjs";
import { crowd, disk, etcd, idempotency, neighbour } from "./rows/servers.mjs";
import { outbox, service } from "./rows/sharing.mjs";
import { builds, phone } from "./rows/small.mjs";

/** @type {Record<string, [title: string, measure: () => Promise<import("./figures.mjs").Row[]>]>} */
const tables = {
  cycle: ["An uncontended lock", cycle],
  handoffs: ["Hand-offs between tabs", handOffs],
  fresh: ["Tabs that have just opened", fresh],
  failover: ["Failover", failover],
  firefox: ["Failover in Firefox", firefoxFailover],
  trips: ["Round trips", trips],
  go: ["Locks and helpers from Go", go],
  javascript: ["Helpers from JavaScript", javascript],
  service: ["A service", service],
  outbox: ["An outbox", outbox],
  cold: ["A cold page", cold],
  size: ["Download, with brotli", size],
  phone: ["On a slow phone", phone],
  builds: ["The small build beside the build by Go", builds],
  etcd: ["The arbiter beside etcd", etcd],
  disk: ["The arbiter on a disk whose fsync takes 5 ms", disk],
  crowd: ["10,000 tabs", crowd],
  neighbour: ["Beside a user who queries 70,000 locks", neighbour],
  idempotency: ["The idempotency middleware", idempotency],
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(tables);
const unknown = names.find((name) => !Object.hasOwn(tables, name));
if (unknown !== undefined) {
  console.error(`bench: there is no table "${unknown}"; choose from ${Object.keys(tables).join(", ")}`);
  process.exit(2);
}

console.log(`${availableParallelism()} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
const verdicts = [];
for (const name of names) {
  const [title, measure] = tables[name];
  console.log(`\n## ${title} (\`${name}\`)\n`);
  const rows = await measure();
  console.log(table(rows));
  verdicts.push(...rows.flatMap((row) => judge(row).met ?? []));
}
const seconds = Math.round(performance.now() / 1000);
console.log(`\n${verdicts.filter(Boolean).length} of ${verdicts.length} targets met, in ${seconds} s`);
