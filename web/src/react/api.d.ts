// The types of tabonce/react. On a server, and until the library has answered, the hooks give false or undefined.

import type { Job, Json, Leader, Run } from "../api";

/**
 * Queues to lead while the component is mounted, and tells whether this tab leads. Each term
 * runs the job as it was last rendered, and an error goes to the nearest error boundary.
 */
export function useLead(name: string, job?: Job<Run, unknown>): boolean;

/** The tab that serves the name. */
export function useLeader(name: string): Leader | undefined;

/** The newest stored value of the key. */
export function useValue<T = unknown>(key: string): Json<T> | undefined;
/** Gives `loading` until it knows the value, so that undefined means that there is none. */
export function useValue<T = unknown, const Loading = null>(
  key: string,
  loading: Loading,
): Json<T> | Loading | undefined;
