// Stubs for the job helpers, which check the arguments and wait for the runtime to load.

import type { JobEvent, TabonceError } from "../api";
import type { Helper, Scope, Subscription } from "../contract";
import { onAbort, reasonOf } from "./abort";
import { checkClient, inBrowser } from "./client";
import { withSession } from "./library";
import { checkInvocation, checkType, runsUntilStopped } from "./options";

const firstRetryDelay = 1000;
const longer = (delay: number) => Math.min(delay * 2, 60_000);

/** Matches a LoadError that retrying cannot fix. */
const wasmForbidden = /no WebAssembly|Content.Security| CSP\b/;

const eventListeners = new Set<(event: JobEvent) => void>();

/** Reports that the library itself has failed, in which case Go cannot send the event. */
function report(key: string, error: Error): void {
  console.error(error);
  const event: JobEvent = { type: "failed", key, tab: "", local: true, at: Date.now(), error: `${error}` };
  if (key) for (const listener of eventListeners) queueMicrotask(() => listener(event));
}

/** Makes a helper that takes a name, optional options and a job. */
export function helper(scope: Scope, kind: Helper) {
  const longRunning = runsUntilStopped(kind);
  return (name?: unknown, ...rest: unknown[]) =>
    new Promise<never>((resolve, reject) => {
      const invocation = checkInvocation(scope, kind, name, rest);
      const { signal } = invocation;
      checkClient();
      const stop = () => (longRunning ? resolve(undefined as never) : reject(reasonOf(signal)));

      const start = (delay: number) => {
        if (signal?.aborted) return stop();
        // While the call is in the library, the runtime handles the signal.
        let ignoreAborts = onAbort(signal, stop);
        const fail = (error: Error, transient: boolean) => {
          ignoreAborts();
          if (!longRunning || !transient) return reject(error);
          if (signal?.aborted) return stop();
          report(invocation.key, error);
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
              .call(invocation)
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

/** Starts a subscription, and returns the function that ends it. */
export function subscribe(
  kind: Subscription,
  key: string,
  listener: (...args: never[]) => void,
  options?: unknown,
): () => void {
  if (options !== undefined) throw new TypeError(`${kind} has no options.`);
  checkType("key", key, "string");
  checkType("listener", listener, "function");
  let stopped = false;
  let stop: (() => void) | undefined;
  const start = (delay: number) =>
    withSession((session) => {
      if (!stopped) stop = session.subscribe(kind, key, listener, fail(delay));
    }, fail(delay));
  // A subscription has no promise to reject, so it reports the error and retries.
  const fail = (delay: number) => (error?: Error) => {
    if (!stopped && error) report(key, error);
    setTimeout(() => stopped || start(longer(delay)), delay);
  };
  const onEvent = (event: JobEvent) => stopped || listener(event as never);
  if (inBrowser) {
    checkClient();
    if (kind === "onEvent") eventListeners.add(onEvent);
    start(firstRetryDelay);
  }
  return () => {
    stopped = true;
    eventListeners.delete(onEvent);
    stop?.();
  };
}
