// tabonce/react. Each hook is an effect with a full clean-up, so it works under StrictMode and hot reloading.

import { useEffect, useMemo, useRef, useState } from "react";
import { get, lead, onLeader, watch } from "tabonce";
import type * as Hooks from "./api";

/** Returns the latest value of a subscription. A value for an earlier key is never returned, even for one render. */
function useSubscription<T>(
  key: string,
  subscribe: (key: string, listener: (value: T) => void) => () => void,
  loading?: unknown,
): T | undefined {
  const subscription = useMemo(() => ({ key }), [key]);
  const [latest, setLatest] = useState<{ subscription: object; value: T }>();
  useEffect(() => {
    const stop = subscribe(subscription.key, (value) => setLatest({ subscription, value }));
    return () => {
      stop();
      setLatest(undefined); // the value may be removed while a hidden component is unsubscribed
    };
  }, [subscription, subscribe]);
  return latest?.subscription === subscription ? latest.value : (loading as undefined);
}

/** Like watch, which is silent about a key that has no value, but also reports that. */
function watchOrAbsent(key: string, listener: (value: unknown) => void): () => void {
  let waiting = true;
  const stop = watch(key, (value) => {
    waiting = false;
    listener(value);
  });
  // If there is a value, watch delivers it. It may be removed first, or the read may fail, so this reads again.
  const reportIfAbsent = async () => {
    while (waiting && (await get(key).catch((error) => error.name !== "DataError"))) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
    if (waiting) listener(undefined);
  };
  reportIfAbsent();
  return () => {
    waiting = false;
    stop();
  };
}

export const useValue = ((key: string, loading?: unknown) =>
  useSubscription(key, loading === undefined ? watch : watchOrAbsent, loading)) as typeof Hooks.useValue;

export const useLeader: typeof Hooks.useLeader = (name) => useSubscription(name, onLeader);

export const useLead: typeof Hooks.useLead = (name, job) => {
  const [term, setTerm] = useState<{ name: string }>();
  const latestJob = useRef(job);
  useEffect(() => {
    latestJob.current = job;
  });
  useEffect(() => {
    const stop = new AbortController();
    const leading = lead(name, { signal: stop.signal }, async (run) => {
      const own = { name };
      const end = () => setTerm((current) => (current === own ? undefined : current));
      const aborted = new Promise((resolve) => run.signal.addEventListener("abort", resolve)).then(end);
      setTerm(own);
      try {
        await (latestJob.current ? latestJob.current(run) : aborted);
      } finally {
        end();
      }
    });
    leading.catch((error) =>
      setTerm(() => {
        throw error;
      }),
    );
    return () => stop.abort();
  }, [name]);
  return term?.name === name;
};
