import { once } from "tabonce";

const { value } = await once("first-report", async ({ signal, idempotencyKey }): Promise<string> => {
  const headers = { "Idempotency-Key": idempotencyKey };
  const response = await fetch("/api/report", { method: "POST", headers, signal });
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response.text();
});
document.querySelector("output")?.append(value);
