// The interface between the loader and the runtime. A page that was opened before a deployment loads the new
// build's runtime, so names and meanings here must not change. Only add to them.

import type { Program } from "./api";

/** A document or worker that makes calls. The frames of a page share one Library. */
export interface Client {
  realm: typeof globalThis;
  /** False once the frame has been removed or navigated. */
  active(): boolean;
  /** Makes an error of the client's own realm. */
  error(name: string, message: string): DOMException;
}

/** Whose locks: this browser's, or the signed-in user's. */
export type Scope = "browser" | "devices";

export interface Ask {
  name: string;
  mode: LockMode;
  ifAvailable: boolean;
  steal: boolean;
}

/** Is told what happens to one lock request. Each method is called in a task of its own. */
export interface Requester {
  granted(token: number): void;
  busy(): void;
  /** The request was refused, or its lock taken away. */
  ended(error: DOMException): void;
  released(): void;
}

export type Helper =
  | "ifFree"
  | "once"
  | "refresh"
  | "lead"
  | "poll"
  | "forget"
  | "backend"
  | "get"
  | "set"
  | "expire"
  | "clear"
  | "serve"
  | "call"
  | "enqueue"
  | "drain";
export type Subscription = "watch" | "onEvent" | "subscribe" | "onLeader";

/** One use of a helper, with its arguments checked. */
export interface Invocation {
  scope: Scope;
  helper: Helper;
  key: string;
  options: Record<string, number | boolean>;
  signal: AbortSignal | undefined;
  job: (...args: unknown[]) => unknown;
  /** Date.now() at the call, which may be long before the library has loaded. */
  began?: number;
  valid?: (value: unknown, info: { at: number }) => unknown;
  /** The value of set, the item of enqueue, or the arguments of call. */
  value?: unknown;
  /** That value as it was at the call. */
  json?: string;
  method?: string;
}

/** The running Go library, as one client sees it. */
export interface Session {
  /** Returns the function that aborts or releases the request. */
  request(scope: Scope, ask: Ask, requester: Requester): () => void;
  query(scope: Scope): Promise<LockManagerSnapshot>;
  call(invocation: Invocation): Promise<unknown>;
  /** Returns the function that ends the subscription. If it fails, onError is called. */
  subscribe(
    kind: Subscription,
    key: string,
    listener: (...args: never[]) => void,
    onError: (error?: Error) => void,
  ): () => void;
}

export type Library = (client: Client) => Session;

export interface Settings {
  fallback?: string | undefined;
  arbiter: string;
  forceArbiter: boolean;
}

/** The exports of the runtime's file. */
export interface Runtime {
  run(module: WebAssembly.Module): Promise<Program>;
  /** Whether the library's WASM is of the same build. */
  fits(module: WebAssembly.Module): boolean;
  start(module: WebAssembly.Module, settings: Settings, onExit: () => void): Promise<Library>;
}
