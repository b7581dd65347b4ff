// @ts-check
// The measurements of bench/load.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { built } from "../../web/test/harness/index.mjs";

/** @import {Row} from "../figures.mjs" */

/** @type {(name: string) => Promise<Record<string, number[]>>} */
async function measure(name) {
  const { stdout } = await promisify(execFile)(built("bench"), ["-arbiter", built("arbiter"), "-measure", name]);
  return JSON.parse(stdout);
}

export async function etcd() {
  const figures = await measure("servers");
  /** @type {(store: string, load: string, lead?: number) => Row} */
  const row = (store, load, lead) => {
    const ours = figures[`${store} ${load}`];
    return { what: `${store}, ${load}`, unit: "/s", ours, peer: ["etcd", figures[`etcd ${load}`]], lead };
  };
  return [
    row("embedded", "cycles", 5),
    row("embedded", "cycles in one browser"),
    row("embedded", "hand-offs", 20),
    row("PostgreSQL", "cycles", 1),
    row("PostgreSQL", "hand-offs", 5),
  ];
}

/** @returns {Promise<Row[]>} */
export async function disk() {
  const figures = await measure("disk");
  /** @type {(clients: string, load: string, ours: string, peer: string, theirs: string) => Row} */
  const row = (clients, load, ours, peer, theirs) => ({
    what: `${clients}, ${load}`,
    unit: "/s",
    ours: figures[`${ours} ${load}`],
    peer: [peer, figures[`${theirs} ${load}`]],
  });
  return ["cycles of one client", "hand-offs", "cycles"].flatMap((load) => [
    row("lifelines", load, "slow", "a fast disk", "fast"),
    row("timed leases", load, "timed", "etcd", "etcd"),
  ]);
}

export async function crowd() {
  const { KiB, lost, p99 } = await measure("crowd");
  return [
    { what: "resident memory for each tab", unit: "KiB", ours: KiB, limit: 40 },
    { what: "locks lost", unit: "", ours: lost, limit: 0 },
    { what: "grant, 99th percentile", unit: "ms", ours: p99, limit: 10 },
  ];
}

/** @returns {Promise<Row[]>} */
export async function neighbour() {
  const figures = await measure("neighbour");
  /** @type {(where: string, which: string, what: string) => Row} */
  const row = (where, which, what) => ({
    what: `a cycle, ${which}${what}`,
    unit: "ms",
    ours: figures[`${where} ${which}`],
    peer: ["alone", figures[`alone ${which}`]],
  });
  return [
    { ...row("beside", "median", ""), cost: 3 },
    { ...row("beside", "p90", ""), cost: 3 },
    row("apart", "p90", ", floor: that user on another arbiter"),
    { what: "that user's queries", unit: "/s", ours: figures["beside queries"] },
  ];
}

/** @returns {Promise<Row[]>} */
export async function idempotency() {
  const figures = await measure("idempotency");
  return ["SQLite", "PostgreSQL"].flatMap((store) => {
    /** @type {(call: string) => Row} */
    const row = (call) => {
      const ours = figures[`${store} ${call}`];
      return { what: `${store}, ${call}`, unit: "ms", ours, peer: ["unguarded", figures[`${store} plain`]] };
    };
    return [{ ...row("first"), cost: 1.5 }, { ...row("replay"), lead: 1 }, row("floor")];
  });
}
