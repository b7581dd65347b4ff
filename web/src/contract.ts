// What the loader and the runtime know of each other. A page that was opened before
// a deployment gets the new build's runtime, so add to this and change nothing.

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

/** Hears the fate of one request, a step to a task. */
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
export type Feed = "watch" | "onEvent" | "subscribe" | "onLeader";

/** A call of a helper, with its arguments checked. */
export interface Order {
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
  call(order: Order): Promise<unknown>;
  /** Returns the function that stops the feed. If it stops by itself, broken is called. */
  subscribe(feed: Feed, key: string, listener: (...news: never[]) => void, broken: (error?: Error) => void): () => void;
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
