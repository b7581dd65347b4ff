// What the driver asks of a tab that runs jobs. gotab has the same patterns in Go.

import { byHand } from "./byhand";
import { meanTime, now } from "./clock";
import { loadTabonce } from "./contenders";

export type Pattern = keyof ReturnType<typeof patterns> | "poll";
export type Author = keyof typeof authors;

/** Gives the mean time of one call, over about `span` ms. */
type Timer = (pattern: Pattern, bytes: number, span: number) => Promise<number>;

interface Helpers<T> {
  ifFree(name: string, task: () => void): Promise<unknown>;
  lead(name: string, task: () => void): Promise<unknown>;
  once(key: string, job: () => T): Promise<unknown>;
  refresh(key: string, maxAge: number, job: () => T): Promise<unknown>;
  poll(key: string, every: number, signal: AbortSignal, job: () => T): Promise<unknown>;
}

const hour = 3_600_000;
const nothing = () => {};

const patterns = <T>(helpers: Helpers<T>, key: string, job: () => T) => ({
  request: () => navigator.locks.request(key, async () => {}),
  ifFree: () => helpers.ifFree(key, nothing),
  lead: () => helpers.lead(key, nothing),
  "once, new": () => helpers.once(key + Math.random(), job),
  "once, done": () => helpers.once(key, job),
  "refresh, stale": () => helpers.refresh(key, 0, job),
  "refresh, fresh": () => helpers.refresh(key, hour, job),
});

function timer<T>(helpers: Helpers<T>, valueOfSize: (bytes: number) => T): Timer {
  return async (pattern, bytes, span) => {
    const [key, value] = [`job ${Math.random()}`, valueOfSize(bytes)];
    if (pattern === "poll") return timePolls(helpers, key, value, span);
    const step = patterns(helpers, key, () => value)[pattern];
    await step();
    return meanTime(span, step);
  };
}

async function timePolls<T>(helpers: Helpers<T>, key: string, value: T, span: number): Promise<number> {
  const stop = new AbortController();
  const starts: number[] = [];
  await helpers.poll(key, 1, stop.signal, () => {
    starts.push(now());
    if (starts.length > 1 && now() - starts[0] >= span) stop.abort();
    return value;
  });
  return (starts[starts.length - 1] - starts[0]) / (starts.length - 1);
}

/** A list such as an API returns, with about 100 bytes of JSON for each item. */
export const listOf = (bytes: number) =>
  Array.from({ length: bytes / 100 }, (_, id) => ({
    id,
    title: `Item ${id}`.padEnd(50, "."),
    price: 12.5,
    open: true,
  }));

const bytesOf = (length: number) => Uint8Array.from({ length }, () => Math.random() * 256);
const same = (bytes: Uint8Array) => bytes;

const authors = {
  async JavaScript() {
    const api = await loadTabonce();
    const helpers: Helpers<unknown> = {
      ...api,
      refresh: (key, maxAge, job) => api.refresh(key, { maxAge }, job),
      poll: (key, every, signal, job) => api.poll(key, { every, signal }, job),
    };
    return timer(helpers, listOf);
  },
  async Go() {
    await (await loadTabonce()).run("/gotab.wasm");
    return Reflect.get(globalThis, "timeInGo");
  },
  "by hand, JSON": async () => timer(await byHand<unknown, string>(JSON.parse, JSON.stringify), listOf),
  "by hand, bytes": async () => timer(await byHand(same, same), bytesOf),
} satisfies Record<string, () => Promise<Timer>>;

let time: Timer;

export async function write(author: Author): Promise<void> {
  time = await authors[author]();
}

export const timeJob: Timer = (...args) => time(...args);

/** Like timeJob, for only the work that any Go program must do, without tabonce. */
export const timeFloor: Timer = (pattern, ...args) =>
  Reflect.get(globalThis, "timeInGo")(`floor of ${pattern}`, ...args);
