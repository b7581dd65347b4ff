// Stand-ins for the job helpers, which live in the runtime.

import type { Feed, Helper, Scope } from "../contract";
import { onAbort } from "./abort";
import { checkClient, inBrowser } from "./client";
import { withSession } from "./library";
import { checkOrder } from "./options";

const longestRetryDelay = 60_000;

/** Makes a helper that takes a name, optional options and a job. */
export function helper(scope: Scope, kind: Helper) {
  return (name?: unknown, ...rest: unknown[]) =>
    new Promise<never>((resolve, reject) => {
      const order = checkOrder(scope, kind, name, rest);
      const { signal } = order;
      checkClient();
      // Stopping is how lead and poll are meant to end.
      const stop = () => (kind === "lead" || kind === "poll" ? resolve(undefined as never) : reject(signal?.reason));
      if (signal?.aborted) return stop();
      const ignoreAborts = onAbort(signal, stop);
      withSession(
        (session) => {
          ignoreAborts();
          if (!signal?.aborted) session.call(order).then(resolve as () => void, reject);
        },
        (error) => {
          ignoreAborts();
          reject(error);
        },
      );
    });
}

/** Starts a feed, and returns the function that stops it. */
export function subscribe(feed: Feed, key: unknown, listener: (...news: never[]) => void): () => void {
  if (typeof key !== "string") throw new TypeError("The key is not a string.");
  if (typeof listener !== "function") throw new TypeError("The listener is not a function.");
  let stopped = false;
  let stop: (() => void) | undefined;
  const start = (delay: number) =>
    withSession(
      (session) => {
        if (!stopped) stop = session.subscribe(feed, key, listener, () => retry(delay));
      },
      (error) => {
        console.error(error);
        retry(delay);
      },
    );
  // A feed has no promise to reject, and no caller to try again.
  const retry = (delay: number) => setTimeout(() => stopped || start(Math.min(delay * 2, longestRetryDelay)), delay);
  if (inBrowser) {
    checkClient();
    start(1000);
  }
  return () => {
    stopped = true;
    stop?.();
  };
}
