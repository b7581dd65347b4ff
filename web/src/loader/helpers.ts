// Stand-ins for the job helpers, which live in the runtime.

import type { JobEvent, TabonceError } from "../api";
import type { Feed, Helper, Scope } from "../contract";
import { onAbort, reasonOf } from "./abort";
import { checkClient, inBrowser } from "./client";
import { withSession } from "./library";
import { checkOrder, checkType, runsUntilStopped } from "./options";

const firstRetryDelay = 1000;
const longer = (delay: number) => Math.min(delay * 2, 60_000);

/** Matches a LoadError that no later try can mend. */
const wasmForbidden = /no WebAssembly|Content.Security| CSP\b/;

const eventListeners = new Set<(event: JobEvent) => void>();

/** Reports a failure of the library itself, which is not there to send the event. */
function report(key: string, error: Error): void {
  console.error(error);
  const event: JobEvent = { type: "failed", key, tab: "", local: true, at: Date.now(), error: `${error}` };
  if (key) for (const listener of eventListeners) queueMicrotask(() => listener(event));
}

/** Makes a helper that takes a name, optional options and a job. */
export function helper(scope: Scope, kind: Helper) {
  const lasting = runsUntilStopped(kind);
  return (name?: unknown, ...rest: unknown[]) =>
    new Promise<never>((resolve, reject) => {
      const order = checkOrder(scope, kind, name, rest);
      const { signal } = order;
      checkClient();
      const stop = () => (lasting ? resolve(undefined as never) : reject(reasonOf(signal)));

      const start = (delay: number) => {
        if (signal?.aborted) return stop();
        // While the call is in the library, the runtime handles the signal.
        let ignoreAborts = onAbort(signal, stop);
        const fail = (error: Error, canPass: boolean) => {
          ignoreAborts();
          if (!lasting || !canPass) return reject(error);
          if (signal?.aborted) return stop();
          report(order.key, error);
          ignoreAborts = onAbort(signal, stop);
          setTimeout(() => {
            ignoreAborts();
            start(longer(delay));
          }, delay);
        };
        withSession(
          (session) => {
            ignoreAborts();
            if (signal?.aborted) return;
            session
              .call(order)
              .then(resolve as () => void, (error: TabonceError) =>
                fail(error, error?.name === "ExitError" && error.ran === false),
              );
          },
          (error) => fail(error, !wasmForbidden.test(error.message)),
        );
      };
      start(firstRetryDelay);
    });
}

/** Starts a feed, and returns the function that stops it. */
export function subscribe(
  feed: Feed,
  key: string,
  listener: (...news: never[]) => void,
  options?: unknown,
): () => void {
  if (options !== undefined) throw new TypeError(`${feed} has no options.`);
  checkType("key", key, "string");
  checkType("listener", listener, "function");
  let stopped = false;
  let stop: (() => void) | undefined;
  const start = (delay: number) =>
    withSession((session) => {
      if (!stopped) stop = session.subscribe(feed, key, listener, fail(delay));
    }, fail(delay));
  // A feed has no promise to reject, and no caller to try again.
  const fail = (delay: number) => (error?: Error) => {
    if (!stopped && error) report(key, error);
    setTimeout(() => stopped || start(longer(delay)), delay);
  };
  const onEvent = (event: JobEvent) => stopped || listener(event as never);
  if (inBrowser) {
    checkClient();
    if (feed === "onEvent") eventListeners.add(onEvent);
    start(firstRetryDelay);
  }
  return () => {
    stopped = true;
    eventListeners.delete(onEvent);
    stop?.();
  };
}
