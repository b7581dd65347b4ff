// The samples of the manual, which web/test/samples.test.mjs runs.

/** @param {() => void} write */
export async function plainLock(write) {
  // #region lock
  await navigator.locks.request("drafts", async () => {
    await write(); // no other tab is here until this settles
  });
  // #endregion
}

/** @param {string} user */
export async function dailyReport(user) {
  // #region once
  const day = new Date().toISOString().slice(0, 10); // fixed once, in UTC
  const key = tabonce.key("report", user, day);
  const { value } = await tabonce.once(key, { runTimeout: 30_000 }, async ({ signal, idempotencyKey }) => {
    const headers = { "Idempotency-Key": idempotencyKey };
    const response = await fetch("/api/report", { method: "POST", headers, body: day, signal });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return response.json();
  });
  // #endregion
  return value;
}

/** @param {(orders: unknown) => void} show */
export async function pollOrders(show) {
  // #region poll
  const stop = new AbortController();
  const unwatch = tabonce.watch("orders", show);
  const polling = tabonce.poll("orders", { every: 5000, signal: stop.signal }, async ({ signal }) => {
    const response = await fetch("/api/orders", { signal });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return response.json();
  });
  // #endregion
  return { stop, unwatch, polling };
}
