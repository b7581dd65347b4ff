import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { sleep } from "../../web/test/harness/index.mjs";

/** @typedef {{job: string, start: number, end: number}} Run */

/** A server that records when each tab ran each job. It shares no code with the locks, and no fault reaches it. */
export async function startRecorder() {
  /** @type {Run[]} */
  const runs = [];
  /** @type {Record<string, number>} */
  const errors = {};
  const server = createServer(async (request, response) => {
    const entry = JSON.parse(await text(request).catch(() => "{}"));
    if (entry.error) errors[`${entry.job}: ${entry.error}`] = (errors[`${entry.job}: ${entry.error}`] ?? 0) + 1;
    else if (entry.job) runs.push(entry);
    else await sleep(30); // an empty entry is a job's work
    response.setHeader("Access-Control-Allow-Origin", "*").end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, runs, errors, close: () => server.close().closeAllConnections() };
}

/**
 * Returns the pairs of runs of one job that share a moment.
 * @param {Run[]} runs
 */
export function overlaps(runs) {
  /** @type {Map<string, Run>} */
  const latest = new Map();
  const found = [];
  for (const run of runs.toSorted((a, b) => a.start - b.start)) {
    const earlier = latest.get(run.job);
    if (earlier && run.start < earlier.end) found.push([earlier, run]);
    if (!earlier || run.end > earlier.end) latest.set(run.job, run);
  }
  return found;
}
