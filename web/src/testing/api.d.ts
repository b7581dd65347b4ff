// The types of tabonce/testing.

import type { Tabonce } from "../api";

/** Has the whole API, as `tabonce` has in a page. */
export interface Tab extends Tabonce {
  /** Stands for the tab's `navigator.locks`. */
  locks: LockManager;
  /** Frees the tab's locks, as closing a tab does. Its calls never settle. */
  close(): void;
}

export interface Browser {
  /** Opens a tab, which shares locks, values and events with the browser's others. */
  tab(): Tab;
  /** Closes every tab. What they stored stays. */
  close(): void;
}

/** Makes a browser with nothing stored and no tabs. */
export function createBrowser(): Browser;
