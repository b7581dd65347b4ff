// The three jobs and a plain lock, over and over, each run told to the witness.

const settings = new URLSearchParams(location.search);
tabonce.configure({ fallback: settings.get("fallback"), arbiter: settings.get("arbiter") });
const witness = settings.get("witness");
const today = () => Math.floor((Date.now() - Number(settings.get("start"))) / Number(settings.get("day")));

/** @param {object} news */
const tell = (news) => fetch(witness, { method: "POST", body: JSON.stringify(news) }).then((r) => r.text(), String);

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Reports the time during which this tab took itself for the holder.
 * @template T
 * @param {string} job
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 */
async function witnessed(job, signal, work) {
  const start = Date.now();
  let end = signal?.aborted ? start : undefined;
  signal?.addEventListener("abort", () => (end ??= Date.now()));
  try {
    await tell({}); // the witness answers slowly, which gives others time to intrude
    return await work();
  } finally {
    await tell({ job, start, end: end ?? Date.now() });
  }
}

/**
 * @param {string} job
 * @param {() => Promise<unknown>} run
 */
async function repeat(job, run) {
  for (;;) {
    await run().catch((error) => tell({ job, error: error.name }));
    await pause(200 + Math.random() * 200);
  }
}

const askServer = (signal) => fetch("/healthz", { signal }).then((response) => response.text());

repeat("cache", () =>
  tabonce.refresh("cache", { maxAge: 500 }, ({ signal }) => witnessed("cache", signal, () => askServer(signal))),
);

repeat("poll", () =>
  tabonce.poll("orders", { every: 300 }, ({ signal }) => witnessed("poll", signal, () => askServer(signal))),
);

repeat("plain", () => navigator.locks.request("plain", () => witnessed("plain", undefined, async () => {})));

let day = Math.max(0, today() - 5);
repeat("report", async () => {
  for (; day <= today(); day++) {
    await tabonce.once(`report/${day}`, ({ signal, idempotencyKey }) =>
      witnessed(`report/${day}`, signal, async () => {
        const headers = { "Idempotency-Key": idempotencyKey };
        const response = await fetch(`/reports?day=${day}`, { method: "POST", headers, signal });
        if (!response.ok) throw new Error(await response.text());
      }),
    );
  }
});
