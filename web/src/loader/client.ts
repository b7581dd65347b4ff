import type { Client } from "../contract";

// A removed frame can no longer look its interfaces up.
const { DOMException } = globalThis;

/** This document or worker. */
export const client: Client = {
  realm: globalThis,
  active: () => typeof document === "undefined" || document.defaultView?.document === document,
  error: (name, message) => new DOMException(message, name),
};

/** False during server-side rendering. */
export const inBrowser: boolean = "isSecureContext" in globalThis;

const opaque = globalThis.origin === "null" && !globalThis.navigator?.locks;

/** Throws unless this client may use locks: the first steps of request() and query() in the spec. */
export function checkClient(): void {
  if (!inBrowser) throw client.error("NotSupportedError", "tabonce works only in a browser.");
  if (!client.active()) throw client.error("InvalidStateError", "The document is not active.");
  if (opaque) throw client.error("SecurityError", "Locks are denied to a sandboxed frame or other opaque origin.");
}
