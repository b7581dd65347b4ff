// Notes can be written offline. They wait in an outbox, and one tab at a time sends them.

import { drain, enqueue, expire, poll } from "tabonce";
import { api, json, report } from "./session";

export const notesKey = "session/notes";

// #region outbox
export const addNote = (text: string) => enqueue("session/outbox", text);

export function syncNotes(user: string, signal: AbortSignal): void {
  drain<string>("session/outbox", { signal, runTimeout: 30_000 }, async (text, { signal, idempotencyKey }) => {
    const headers = { "Idempotency-Key": idempotencyKey };
    const response = await api(user, "/api/notes", { method: "POST", headers, body: text, signal });
    if (response.status === 422) return console.warn("The server will never take this note:", text);
    await json(response);
    await expire(notesKey); // the poll below fetches the list now
  }).catch(report);

  poll(notesKey, { every: 30_000, signal }, async ({ signal }) =>
    json(await api(user, "/api/notes", { signal })),
  ).catch(report);
}
// #endregion
