// The types of tabonce/testing.

import type { Tabonce } from "../api";

/**
 * Has the whole API but `run`, as `tabonce` has in a page. Its `backend()` gives "memory". For code that
 * imports its helpers from "tabonce", mock that module with a tab: `vi.doMock("tabonce", () => tab)`.
 */
export interface Tab extends Tabonce {
  /** Stands for the tab's `navigator.locks`. */
  locks: LockManager;
  /**
   * Frees the tab's locks, as closing a tab does. Its calls never settle. Its jobs are told to stop through
   * their signals, since Node cannot end them as a browser would.
   */
  close(): void;
}

export interface Browser {
  /** Opens a tab, which shares locks, values and events with the browser's others. */
  tab(): Tab;
  /** Closes every tab. What they stored stays. A lead, poll or watch that is left running keeps Node from exiting. */
  close(): void;
}

/**
 * Makes a browser with nothing stored and no tabs. It runs the library's own Go program, with the locks, values
 * and events in memory. Two browsers share nothing.
 *
 * Fake timers move the library's clock, if they fake Date, performance and setTimeout together.
 */
export function createBrowser(): Browser;
