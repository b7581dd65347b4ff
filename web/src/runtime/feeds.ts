// watch() and onEvent(), whose listeners can neither hold up nor fail a job.

import type { Feed } from "../contract";
import type { Failure } from "./bridge";
import type { Caller } from "./caller";
import { decode, parse } from "./json";
import { inTask } from "./steps";

export function subscribe(
  caller: Caller,
  feed: Feed,
  key: string,
  listener: (...news: never[]) => void,
  broken: () => void,
): () => void {
  const { realm } = caller.client;
  const deliver = listener as (...news: unknown[]) => void;
  let stopped = false;
  const stop = () => {
    if (stopped) return;
    stopped = true;
    caller.close(id);
    caller.go.cancel(id);
  };
  const fail = (failure: Failure) => {
    stop();
    console.error(caller.error(failure));
    broken();
  };
  // Each in a task of its own, where what it throws is reported as any listener's exception is.
  const later = (act: () => void) => inTask(() => stopped || !caller.client.active() || act());

  const id = caller.open({
    hear(failure: Failure | undefined, news: Uint8Array, at: number) {
      if (failure) later(() => fail(failure));
      else if (feed === "onEvent") later(() => deliver(news));
      else later(() => deliver(parse(realm, decode(news)), { at }));
    },
    fail: (failure) => queueMicrotask(() => fail(failure)),
    abandon: stop,
  });
  caller.go.start(id, false, feed, key, {});
  return stop;
}
