// The job helpers' patterns as one would write them on navigator.locks and
// IndexedDB: a read outside the lock, then a strict claim and a strict, fenced
// commit inside it. They send no events, and have no timeouts or error handling.

import { sleep } from "./clock";

interface JobRecord {
  attempt: number;
  at?: number;
}

export const result = <T>(request: IDBRequest<T>): Promise<T> =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** `parse` and `format` convert between a job's value and what is stored. */
export async function byHand<T, Stored>(parse: (stored: Stored) => T, format: (value: T) => Stored) {
  const opening = indexedDB.open("by hand");
  opening.onupgradeneeded = () => opening.result.createObjectStore("jobs");
  const db = await result(opening);

  async function read(key: string): Promise<(JobRecord & { value: T }) | undefined> {
    const store = db.transaction("jobs").objectStore("jobs");
    const [record, stored] = await Promise.all([result(store.get(key)), result(store.get(`${key}/value`))]);
    return stored === undefined ? undefined : { ...record, value: parse(stored) };
  }

  function update(key: string, change: (record: JobRecord, store: IDBObjectStore) => void): Promise<JobRecord> {
    return new Promise((resolve, reject) => {
      const transaction = db.transaction("jobs", "readwrite", { durability: "strict" });
      const store = transaction.objectStore("jobs");
      const reading = store.get(key);
      reading.onsuccess = () => {
        const record = reading.result ?? { attempt: 0 };
        change(record, store);
        store.put(record, key);
        transaction.oncomplete = () => resolve(record);
      };
      transaction.onabort = () => reject(transaction.error);
    });
  }

  const claim = (key: string) => update(key, (record) => record.attempt++);

  function commit(key: string, claimed: JobRecord, value: T): Promise<JobRecord> {
    return update(key, (record, store) => {
      if (record.attempt !== claimed.attempt) throw new Error("superseded");
      record.at = Date.now();
      store.put(format(value), `${key}/value`);
    });
  }

  async function refresh(key: string, maxAge: number, job: () => T): Promise<T | undefined> {
    const seen = await read(key);
    if (seen?.at && Date.now() - seen.at < maxAge) return seen.value;
    return navigator.locks.request(key, async () => {
      const claimed = await claim(key);
      if (claimed.at !== seen?.at) return (await read(key))?.value;
      const value = job();
      await commit(key, claimed, value);
      return value;
    });
  }

  return {
    ifFree: (name: string, task: () => unknown) =>
      navigator.locks.request(name, { ifAvailable: true }, async (lock) => lock && task()),
    lead: (name: string, task: () => unknown) => navigator.locks.request(name, async () => task()),
    once: (key: string, job: () => T) => refresh(key, Infinity, job),
    refresh,
    poll: (key: string, every: number, signal: AbortSignal, job: () => T) =>
      navigator.locks.request(key, async () => {
        for (let at = (await read(key))?.at ?? 0; ;) {
          if (at + every > Date.now()) await sleep(at + every - Date.now());
          const claimed = await claim(key);
          const value = job();
          if (signal.aborted) return;
          at = (await commit(key, claimed, value)).at ?? 0;
        }
      }),
  };
}
