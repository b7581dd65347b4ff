// An outbox, and the same by hand: a strict write for each item, and under a lock a read
// and a strict delete. The one by hand has no attempts, events or error handling.

import { result } from "./byhand";
import { now } from "./clock";
import { loadTabonce } from "./contenders";
import { listOf } from "./jobs";

interface Outbox {
  enqueue(item: unknown): Promise<unknown>;
  drain(signal: AbortSignal, handle: (item: unknown) => void): Promise<unknown>;
}

const outboxes = {
  async tabonce(): Promise<Outbox> {
    const api = await loadTabonce();
    return {
      enqueue: (item) => api.enqueue("outbox", item),
      drain: (signal, handle) => api.drain("outbox", { signal }, handle),
    };
  },
  async "by hand"(): Promise<Outbox> {
    const opening = indexedDB.open("outbox by hand");
    opening.onupgradeneeded = () => opening.result.createObjectStore("items", { autoIncrement: true });
    const db = await result(opening);
    const channel = new BroadcastChannel("outbox by hand");
    const write = (change: (store: IDBObjectStore) => void) =>
      new Promise((resolve) => {
        const transaction = db.transaction("items", "readwrite", { durability: "strict" });
        change(transaction.objectStore("items"));
        transaction.oncomplete = resolve;
      });
    return {
      enqueue: (item) => write((store) => store.add(JSON.stringify(item))).then(() => channel.postMessage(0)),
      drain: (signal, handle) =>
        navigator.locks.request("outbox by hand", async () => {
          while (!signal.aborted) {
            const first = await result(db.transaction("items").objectStore("items").openCursor());
            if (!first) throw new Error("the outbox is empty");
            handle(JSON.parse(first.value));
            await write((store) => store.delete(first.key));
          }
        }),
    };
  },
};

let outbox: Outbox;

export async function useOutbox(author: keyof typeof outboxes): Promise<void> {
  outbox = await outboxes[author]();
}

/** Adds items in one burst, so that later ones have a backlog behind them. */
export async function fillOutbox(count: number): Promise<void> {
  await Promise.all(Array.from({ length: count }, () => outbox.enqueue(listOf(100))));
}

/** Enqueues items one after another, then drains as many. Gives the mean time of each for one item. */
export async function timeOutbox(bytes: number, count: number): Promise<{ enqueue: number; drain: number }> {
  const [item, stop, began] = [listOf(bytes), new AbortController(), now()];
  for (let i = 0; i < count; i++) await outbox.enqueue(item);
  const enqueued = now();
  let left = count;
  await outbox.drain(stop.signal, () => --left > 0 || stop.abort());
  return { enqueue: (enqueued - began) / count, drain: (now() - enqueued) / count };
}
