// @ts-check
/** Polls in one tab at a time, until the signal aborts. @param {AbortSignal} signal */
export function pollOrders(signal) {
  return tabonce.poll("orders", { every: 2000, signal }, async ({ signal }) => {
    const response = await fetch("/api/orders", { signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  });
}

/** Shows each answer, in any tab. @param {(orders: unknown) => void} show */
export const watchOrders = (show) => tabonce.watch("orders", show);

/** Has the leader poll at once, from any tab. */
export const pollNow = () => tabonce.expire("orders");
