// The three jobs and a plain lock, over and over, with each run reported to the recorder.

const settings = new URLSearchParams(location.search);
tabonce.configure({ fallback: settings.get("fallback"), arbiter: settings.get("arbiter") ?? undefined });
const recorder = settings.get("recorder");

// The soak test watches the Go program's memory, which the JavaScript heap does not include.
const { instantiate } = WebAssembly;
WebAssembly.instantiate = async (...args) => {
  const made = await instantiate(...args);
  globalThis.goMemory = (made.instance ?? made).exports.mem;
  return made;
};

const today = () => Math.floor((Date.now() - Number(settings.get("start"))) / Number(settings.get("day")));

/** @param {object} entry */
const record = (entry) =>
  fetch(recorder, { method: "POST", body: JSON.stringify(entry) }).then((r) => r.text(), String);

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs work, and records the time during which this tab believed that it held the lock.
 * @template T
 * @param {string} job
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
async function recorded(job, signal, work) {
  const start = Date.now();
  let end = signal?.aborted ? start : undefined;
  signal?.addEventListener("abort", () => (end ??= Date.now()));
  try {
    await record({}); // the recorder answers this slowly, which gives a second holder time to show
    return await work();
  } finally {
    await record({ job, start, end: end ?? Date.now() });
  }
}

/**
 * @param {string} job
 * @param {() => Promise<unknown>} run
 */
async function repeat(job, run) {
  for (;;) {
    await run().catch((error) => record({ job, error: error.name }));
    await pause(200 + Math.random() * 200);
  }
}

const askServer = (signal) => fetch("/data", { signal }).then((response) => response.text());

repeat("cache", () =>
  tabonce.refresh("cache", { maxAge: 500 }, ({ signal }) => recorded("cache", signal, () => askServer(signal))),
);

repeat("poll", () =>
  tabonce.poll("orders", { every: 300 }, ({ signal }) => recorded("poll", signal, () => askServer(signal))),
);

repeat("plain", () => navigator.locks.request("plain", () => recorded("plain", undefined, async () => {})));

let day = Math.max(0, today() - 5);
repeat("report", async () => {
  for (; day <= today(); day++) {
    await tabonce.once(`report/${day}`, ({ signal, idempotencyKey }) =>
      recorded(`report/${day}`, signal, async () => {
        const headers = { "Idempotency-Key": idempotencyKey };
        const response = await fetch(`/reports?day=${day}`, { method: "POST", headers, signal });
        if (!response.ok) throw new Error(await response.text());
      }),
    );
  }
});
