// watch(), onEvent(), subscribe() and onLeader(), whose listeners can neither hold up nor fail a job.

import type { Feed } from "../contract";
import { type Failure, JobNews } from "./bridge";
import type { Caller } from "./caller";
import { decode } from "./json";
import { flush, Kind } from "./mail";
import { inTask } from "./steps";

export function subscribe(
  caller: Caller,
  feed: Feed,
  key: string,
  listener: (...news: never[]) => void,
  broken: (error: Error) => void,
): () => void {
  const deliver = listener as (...news: unknown[]) => void;
  let stopped = false;
  const stop = () => {
    if (stopped) return;
    stopped = true;
    caller.close(id);
    caller.go.cancel(id);
  };
  const fail = (failure: Failure) => {
    if (stopped) return;
    stop();
    const report = failure.name === "NotSupportedError" ? console.error : broken; // a bad key stays bad
    report(caller.error(failure));
  };
  // Each in a task of its own, where what it throws is reported as any listener's exception is.
  const later = (act: () => void, schedule = inTask) => schedule(() => stopped || !caller.client.active() || act());

  const id = caller.open({
    hear(news: JobNews, detail: Uint8Array & Failure, at: number) {
      if (news === JobNews.Failed) later(() => fail(detail));
      if (news === JobNews.Event) later(() => deliver(detail));
      if (news !== JobNews.Value) return;
      const stored = detail ? decode(caller.client.realm, detail) : { value: undefined };
      if (stored) later(() => deliver(stored.value, { at }));
    },
    // A task for each would be slow, and would let a method's result overtake what it has published.
    read({ kind, number, text: tab, data }) {
      const news =
        kind === Kind.Leader
          ? { value: tab ? { tab, local: number > 0 } : undefined }
          : decode(caller.client.realm, data);
      if (news) later(() => deliver(news.value), queueMicrotask);
      else console.error(caller.client.error("DataError", `A message of "${key}" is not JSON.`));
    },
    fail: (failure) => queueMicrotask(() => fail(failure)),
    abandon: stop,
  });
  flush();
  caller.go.start(id, false, feed, key, {}, 0);
  return stop;
}
