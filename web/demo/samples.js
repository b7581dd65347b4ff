// @ts-check
// The demo's three jobs as JavaScript would write them. The cards show these regions.

/** @typedef {(signal: AbortSignal, key?: string) => Promise<unknown>} Call */

/** @param {string} user @param {string} day @param {Call} createReport */
export async function report(user, day, createReport) {
  // #region report
  const { value } = await tabonce.once(JSON.stringify(["report", user, day]), ({ signal, idempotencyKey }) =>
    createReport(signal, idempotencyKey),
  );
  // #endregion
  return value;
}

/** @param {Call} fetchRate */
export async function cache(fetchRate) {
  // #region cache
  const { value } = await tabonce.refresh("rate", { maxAge: 10_000 }, ({ signal }) => fetchRate(signal));
  // #endregion
  return value;
}

/** @param {Call} fetchOrders @param {(orders: unknown) => void} show @param {AbortSignal} signal */
export async function orders(fetchOrders, show, signal) {
  // #region orders
  tabonce.watch("orders", show);
  await tabonce.poll("orders", { every: 2000, signal }, (run) => fetchOrders(run.signal));
  // #endregion
}
