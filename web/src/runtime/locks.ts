// Plain lock requests and queries, which drive the arbiter's client in Go.

import type { Ask, Requester, Scope } from "../contract";
import { type Failure, Flag, LockNews } from "./bridge";
import type { Caller } from "./caller";
import { inTurn, inUsersTask } from "./steps";

/** Code written for native locks knows one way to lose a lock. */
const takenAway = ["LockStolenError", "LockLostError"];

export function request(caller: Caller, scope: Scope, ask: Ask, requester: Requester): () => void {
  const step = (take: () => void) => inTurn(() => caller.client.active() && take());
  let released = false;
  let lost = false;
  const release = () => {
    if (released) return;
    released = true;
    inUsersTask(() => caller.go.release(id));
  };
  const end = ({ name, message }: Failure) => {
    // A grant that is overtaken by a theft still runs, as it does natively, but not one overtaken by a loss.
    lost = name !== "LockStolenError";
    const error = caller.error({ name: takenAway.includes(name) ? "AbortError" : name, message });
    step(() => requester.ended(error));
  };

  const id = caller.open({
    hear(news: LockNews, detail: number & Failure) {
      switch (news) {
        case LockNews.Granted:
          return step(() => lost || requester.granted(detail));
        case LockNews.Busy:
          return step(() => {
            release();
            requester.busy();
          });
        case LockNews.Ended:
          return end(detail);
        case LockNews.Released:
          caller.close(id);
          return step(requester.released);
      }
    },
    fail: end,
    abandon: release,
  });
  const flags =
    (ask.mode === "shared" ? Flag.Shared : 0) | (ask.ifAvailable ? Flag.IfAvailable : 0) | (ask.steal ? Flag.Steal : 0);
  inUsersTask(() => caller.go.enqueue(id, scope === "devices", ask.name, flags, caller.clientId));
  return release;
}

export function query(caller: Caller, scope: Scope): Promise<LockManagerSnapshot> {
  return new Promise((resolve, reject) => {
    const fail = (failure: Failure) => inTurn(() => reject(caller.error(failure)));
    const id = caller.open({
      hear: (failure: Failure | undefined, held: string[], pending: string[]) => {
        caller.close(id);
        if (failure) return fail(failure);
        const { realm } = caller.client;
        inTurn(() => resolve({ held: infos(realm, held), pending: infos(realm, pending) }));
      },
      fail,
      abandon() {},
    });
    inUsersTask(() => caller.go.query(id, scope === "devices"));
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
