// Each way to take a lock, on its default settings. A tab loads only its own.

import type { Tabonce } from "../../web/src/api";
import { bareSocket } from "./bare";

/** Runs `held` inside the lock, and settles when the library says that it is released. */
export type Lock = (name: string, held: () => unknown) => Promise<unknown>;

const standard: Lock = (name, held) => navigator.locks.request(name, async () => held());

export function loadTabonce(): Promise<Tabonce> {
  return new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "/tabonce/tabonce.js", onerror: reject });
    script.onload = () => resolve(tabonce);
    document.head.append(script);
  });
}

export const contenders = {
  native: async () => standard,

  async tabonce() {
    if ((await (await loadTabonce()).backend()) !== "server") throw new Error("this origin has native locks");
    return standard;
  },

  async local() {
    (await loadTabonce()).configure({ fallback: "local" });
    if ((await tabonce.backend()) !== "local") throw new Error("this origin has native locks");
    return standard;
  },

  "bare socket": bareSocket,

  async "navigator.locks"() {
    await import("navigator.locks");
    return standard;
  },

  async "idb-mutex"() {
    const Mutex = classOf((await import("idb-mutex")).default);
    const mutexes: Record<string, InstanceType<typeof Mutex>> = {}; // each opens the database
    return async (name, held) => {
      mutexes[name] ??= new Mutex(name);
      await mutexes[name].lock();
      await held();
      await mutexes[name].unlock();
    };
  },

  async "browser-tabs-lock"() {
    const locks = new (classOf((await import("browser-tabs-lock")).default))();
    return async (name, held) => {
      while (!(await locks.acquireLock(name)));
      await held();
      await locks.releaseLock(name);
    };
  },

  async "broadcast-channel"() {
    const { BroadcastChannel, createLeaderElection } = await import("broadcast-channel");
    return async (name, held) => {
      const elector = createLeaderElection(new BroadcastChannel(name));
      await elector.awaitLeadership();
      await held();
      await elector.die();
    };
  },
} satisfies Record<string, () => Promise<Lock>>;

export type Contender = keyof typeof contenders;

/** A CommonJS package's default export arrives wrapped once more. */
function classOf<T>(exported: T): T {
  return (exported as { default: T }).default;
}
