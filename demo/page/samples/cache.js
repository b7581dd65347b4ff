// @ts-check
/** Returns a rate that is at most 10 seconds old. */
export async function rate() {
  const { value } = await tabonce.refresh("rate", { maxAge: 10_000 }, async ({ signal }) => {
    const response = await fetch("/api/rate", { signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  });
  return value;
}
