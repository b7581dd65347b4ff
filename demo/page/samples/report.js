// @ts-check
/** Returns today's report. @param {string} user */
export async function dailyReport(user) {
  const day = new Date().toISOString().slice(0, 10);
  const key = tabonce.key("report", user, day);
  const report = await tabonce.once(key, async ({ signal, idempotencyKey }) => {
    const headers = { "Idempotency-Key": idempotencyKey };
    const response = await fetch(`/api/reports/${day}`, { method: "POST", headers, signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return response.json();
  });
  return report.value;
}
