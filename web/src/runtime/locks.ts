// Plain lock requests and queries, which go straight to the back end in Go.

import type { Ask, Requester, Scope } from "../contract";
import { type Failure, Flag, LockUpdate } from "./bridge";
import type { Port } from "./port";
import { inOwnTask, inUsersTask } from "./tasks";

/** Native locks report every loss as an AbortError, so the polyfill does too. */
const takenAway = ["LockStolenError", "LockLostError"];

export function request(port: Port, scope: Scope, ask: Ask, requester: Requester): () => void {
  const step = (take: () => void) => inOwnTask(() => port.client.active() && take());
  let released = false;
  let lost = false;
  const release = () => {
    if (released) return;
    released = true;
    inUsersTask(() => port.go.release(id));
  };
  const end = ({ name, message }: Failure) => {
    // A callback that has been granted but not yet started still runs after a steal, as with native locks, but
    // not after any other loss.
    lost = name !== "LockStolenError";
    const error = port.error({ name: takenAway.includes(name) ? "AbortError" : name, message });
    step(() => requester.ended(error));
  };

  const id = port.open({
    receive(update: LockUpdate, detail: number & Failure) {
      switch (update) {
        case LockUpdate.Granted:
          return step(() => lost || requester.granted(detail));
        case LockUpdate.Busy:
          return step(() => {
            release();
            requester.busy();
          });
        case LockUpdate.Ended:
          return end(detail);
        case LockUpdate.Released:
          port.close(id);
          return step(requester.released);
      }
    },
    fail: end,
    abandon: release,
  });
  const flags =
    (ask.mode === "shared" ? Flag.Shared : 0) | (ask.ifAvailable ? Flag.IfAvailable : 0) | (ask.steal ? Flag.Steal : 0);
  inUsersTask(() => port.go.enqueue(id, scope === "devices", ask.name, flags, port.clientId));
  return release;
}

export function query(port: Port, scope: Scope): Promise<LockManagerSnapshot> {
  return new Promise((resolve, reject) => {
    const fail = (failure: Failure) => inOwnTask(() => reject(port.error(failure)));
    const id = port.open({
      receive: (failure: Failure | undefined, held: string[], pending: string[]) => {
        port.close(id);
        if (failure) return fail(failure);
        const { realm } = port.client;
        inOwnTask(() => resolve({ held: infos(realm, held), pending: infos(realm, pending) }));
      },
      fail,
      abandon() {},
    });
    inUsersTask(() => port.go.query(id, scope === "devices"));
  });
}

/** Unpacks a flat list, which is far quicker for Go to make than a list of objects. */
function infos(realm: typeof globalThis, flat: string[]): LockInfo[] {
  return realm.Array.from({ length: flat.length / 3 }, (_, i) => ({
    clientId: flat[3 * i],
    mode: flat[3 * i + 1] as LockMode,
    name: flat[3 * i + 2],
  }));
}
