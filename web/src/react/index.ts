// tabonce/react. Each hook is an effect that its clean-up undoes, which is all that StrictMode and hot reloading ask.

import { useEffect, useMemo, useRef, useState } from "react";
import { lead, onLeader, watch } from "tabonce";
import type * as Hooks from "./api";

/** Follows a feed. What it gave for another key is never returned, not even for one render. */
function useFeed<T>(key: string, follow: (key: string, listener: (value: T) => void) => () => void): T | undefined {
  const visit = useMemo(() => ({ key }), [key]);
  const [latest, setLatest] = useState<{ visit: object; value: T }>();
  useEffect(() => {
    const stop = follow(visit.key, (value) => setLatest({ visit, value }));
    return () => {
      stop();
      setLatest(undefined); // the value may go while a hidden component is not looking
    };
  }, [visit, follow]);
  return latest?.visit === visit ? latest.value : undefined;
}

export const useValue: typeof Hooks.useValue = <T>(key: string) => useFeed(key, watch<T>);

export const useLeader: typeof Hooks.useLeader = (name) => useFeed(name, onLeader);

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
