// navigator.locks, LockManager and Lock, in the shape that Web IDL gives the native ones.

import type { Ask } from "../contract";
import { query, request } from "./request";

const illegal = () => new TypeError("Illegal invocation");

/** Defines an interface that scripts cannot construct, and returns its prototype. */
function defineInterface(name: string, members: object): object {
  const value = class {
    constructor() {
      throw new TypeError("Illegal constructor");
    }
  };
  Object.defineProperty(value, "name", { value: name });
  Object.defineProperties(value.prototype, {
    ...Object.getOwnPropertyDescriptors(members),
    [Symbol.toStringTag]: { value: name, configurable: true },
  });
  // The page may have a Lock of its own.
  if (!Object.getOwnPropertyDescriptor(globalThis, name)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
  return value.prototype;
}

export function installPolyfill(): void {
  const asks = new WeakMap<object, Ask>();
  const askOf = (lock: object): Ask => {
    const ask = asks.get(lock);
    if (!ask) throw illegal();
    return ask;
  };
  const lockPrototype = defineInterface("Lock", {
    get name() {
      return askOf(this).name;
    },
    get mode() {
      return askOf(this).mode;
    },
  });
  const makeLock = (ask: Ask): object => {
    const lock = Object.create(lockPrototype);
    asks.set(lock, ask);
    return lock;
  };

  const manager: object = Object.create(
    defineInterface("LockManager", {
      request(name: unknown, second: unknown, ...rest: unknown[]) {
        return this === manager ? request("browser", [name, second, ...rest], makeLock) : Promise.reject(illegal());
      },
      query() {
        return this === manager ? query("browser") : Promise.reject(illegal());
      },
    }),
  );
  // This tells Go programs that these locks are not native, so they open the fallback themselves.
  Object.defineProperty(Object.getPrototypeOf(manager), Symbol.for("tabonce.polyfill"), { value: true });

  // In the back/forward cache, this page's workers could keep locks. Another tab can then evict the page by sending
  // a message on this channel.
  try {
    if (globalThis.document) new globalThis.BroadcastChannel("tabonce.evict").onmessage = () => {};
  } catch {
    // Without channels the worker keeps it until the browser evicts the page.
  }

  const owner: object = navigator;
  Object.defineProperties(
    Object.getPrototypeOf(owner),
    Object.getOwnPropertyDescriptors({
      get locks() {
        if (this !== owner) throw illegal();
        return manager;
      },
    }),
  );
}
