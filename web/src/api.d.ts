// The JavaScript API of tabonce. Times are in milliseconds.
//
// Helpers take a name, optional options and the job, in that order. The name is also that of the job's lock, so
// it must not be empty, start with "-" or hold a secret. A bad argument, or an option that the helper does not
// take, is a TypeError. See ErrorName for the other errors, and Json for the values that can be stored.
//
// The lock is held until the job settles. A job that returned is recorded unless a later attempt has claimed
// the record, even if it timed out, was aborted or lost its lock. If a job ends while the arbiter is down, its
// call settles once the arbiter is back, or within 3 s of the caller's signal aborting. Neither timeout bounds
// that wait.
//
// lead, poll, serve, drain and the listeners outlast any temporary failure. They report it as a "failed"
// event, and try again after a pause that doubles from 0.1 s to 30 s. If the library itself fails to load or
// dies, they log why and start it again within a minute. The four helpers reject for a permanent failure: a bad
// call, a refusal by the arbiter, an arbiter that is not mounted, storage that is denied or in a newer format,
// and WebAssembly that is missing or forbidden.
//
// get, set, expire, clear, forget and enqueue take no lock, and one tab's calls of them take effect in order.

export interface Config {
  /**
   * The folder that holds the runtime and the WASM. The default is the script tag's or module's own, and
   * `/tabonce/` after importScripts.
   */
  assets?: string | URL;
  /**
   * What to use where there are no native locks. The default is "arbiter"; "local" needs no server. All tabs
   * must agree.
   */
  fallback?: "arbiter" | "local";
  /**
   * The arbiter's URL: with the scheme http, https, ws or wss, or relative, as for fetch. The default is `ws`
   * in the assets folder, and `/tabonce/ws` for a module that does not set `assets`. An arbiter at another
   * origin must list the page's.
   */
  arbiter?: string | URL;
  /**
   * Makes the helpers use the arbiter even where there are native locks, and leaves `navigator.locks` as it is.
   * The two do not exclude each other and keep separate markers, so set it in all tabs or in none.
   */
  forceArbiter?: boolean;
}

/**
 * What a value is after JSON. Every caller gets the stored value, the one that ran the job included. So a Date
 * comes back as text, and NaN as null. undefined is fine.
 *
 * What JSON cannot hold or would silently empty is a TypeError: a Response, Map, Set, Blob, BigInt, cycle or
 * function, or an instance with no public fields. set, enqueue, call and publish refuse such a value, and for
 * poll it is a failed poll. A once or refresh job has done its work all the same, so it is recorded with the
 * value undefined, which other callers get. Its own caller's error has `ran: true` and the `value`.
 *
 * A Go tab shares a key if it stores JSON. Other bytes are a miss for refresh, poll and watch, and a DataError
 * for once.
 */
export type Json<T> = unknown extends T
  ? T
  : T extends { toJSON(): infer Plain }
    ? Json<Plain>
    : T extends bigint | symbol | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | ((...args: never) => unknown)
      ? never
      : T extends readonly unknown[]
        ? { [I in keyof T]: T[I] extends infer Item ? (Item extends undefined ? null : Json<Item>) : never }
        : T extends string | number | boolean
          ? T
          : T extends object
            ? { [K in keyof T]: Json<T[K]> }
            : T;

export interface JobOptions {
  /**
   * Ends the wait and the job. The call rejects with its reason, unless the job ends in its own way. lead,
   * poll, serve and drain resolve.
   */
  signal?: AbortSignal;
  /** Bounds the wait for the lock, and ends it with a WaitTimeoutError. Only `signal` bounds the first download. */
  waitTimeout?: number;
  /**
   * Bounds each run of the job, and aborts its signal with a RunTimeoutError. A job that succeeds all the same
   * counts.
   */
  runTimeout?: number;
}

export interface StoringOptions extends JobOptions {
  /** How long the value stays, or the record of a failed attempt. The default is until it is forgotten. */
  retention?: number;
}

export interface OnceOptions extends StoringOptions {
  /**
   * Has one waiter take the lock from an attempt that has run for this long, as in a frozen tab. Both jobs may
   * then run at once, and only the later is recorded, so allow for the slowest healthy run.
   */
  takeoverAfter?: number;
}

export interface Freshness<T> {
  /** How long a value is fresh, from when it was stored. */
  maxAge: number;
  /**
   * Whether the stored value will do. It is asked again inside the lock, so tabs that all refuse one value
   * cause one run.
   */
  valid: (value: Json<T>, info: { at: number }) => boolean;
}

/** Needs maxAge, valid or both. */
export type RefreshOptions<T = unknown> = RefreshSettings &
  Partial<Freshness<T>> &
  (Pick<Freshness<T>, "maxAge"> | Pick<Freshness<T>, "valid">);

export interface RefreshSettings extends StoringOptions {
  /** Takes the old value, marked stale, rather than wait for another tab's refresh. */
  ifAvailable?: boolean;
  /** Takes the lock from a refresh that has run for this long. Not with ifAvailable. */
  takeoverAfter?: number;
}

export interface PollOptions extends StoringOptions {
  /** The time from the end of one poll to the start of the next. `takeoverAfter` and `retention` must be longer. */
  every: number;
  /**
   * Takes the lead from a tab that has finished no poll, well or badly, for this long. Allow for `every` plus
   * the slowest poll, and for a minute more if all tabs may be hidden.
   */
  takeoverAfter?: number;
}

export interface Run {
  /**
   * Aborts when the job should stop. The lock is held until the job has settled, so pass this to whatever it
   * awaits.
   *
   * A helper that is given this signal and would wait for the job's own lock fails with a NotSupportedError.
   * Without the signal nothing can tell, and a job that awaits such a call waits for ever.
   */
  signal: AbortSignal;
}

export interface OnceRun extends Run {
  /** Counts from 1, in all tabs together. */
  attempt: number;
  /** The same for every attempt, tab and device. Send it as the Idempotency-Key header. */
  idempotencyKey: string;
}

export interface ValueRun<T> extends Run {
  /** The stored value, if there is one. */
  previous: Json<T> | undefined;
}

export interface RefreshRun<T> extends ValueRun<T> {
  /** The same for every attempt until a value is stored, also after a reload. */
  idempotencyKey: string;
}

export interface ItemRun extends Run {
  /** Counts this item's attempts from 1, in all tabs together. */
  attempt: number;
  /** Unique to the item, and the same in each attempt. */
  idempotencyKey: string;
}

export interface ServiceRun<Message = unknown> extends Run {
  /** Sends a message to the subscribers of all tabs. Once the signal has aborted it does nothing. */
  publish(message: Message): void;
}

// biome-ignore lint/suspicious/noExplicitAny: a service without a type takes any arguments
type AnyMethods = Record<string, (...args: any[]) => unknown>;

/** A string that carries a service's types: `const name: ServiceName<Methods, Message> = "chat"`. */
export type ServiceName<Methods = AnyMethods, Message = unknown> = string & {
  readonly "~types"?: { methods: Methods; message: Message };
};

export interface CallOptions {
  /** Ends the wait. A call that has been sent may still run. */
  signal?: AbortSignal;
  /** Goes to the next leader if this one goes before answering. The method may then run twice. */
  retry?: boolean;
}

/** The arguments of `call` after the method's name. Those that JSON would change are refused. */
type CallRest<Method> = Method extends (...args: infer Args) => unknown
  ? [] extends Args
    ? [args?: Unchanged<Args>, options?: CallOptions]
    : [args: Unchanged<Args>, options?: CallOptions]
  : never;
type Unchanged<Args> = Readonly<{ [I in keyof Args]: Args[I] extends Json<Args[I]> ? Args[I] : never }>;
type CallResult<Method> = Method extends (...args: never) => infer Result ? Json<Awaited<Result>> : never;

export interface Leader {
  /** Identifies the tab, as in events. */
  tab: string;
  /** Whether that is this tab. */
  local: boolean;
}

export interface DeviceRun extends Run {
  /** Higher than that of every earlier grant, so that a server can refuse a former holder's write. */
  token: number;
}

export interface DeviceLock {
  readonly name: string;
  readonly mode: "exclusive" | "shared";
  /** Higher than that of every earlier grant, so that a server can refuse a former holder's write. */
  readonly token: number;
}

export type Job<R, T> = (run: R) => T | PromiseLike<T>;

export type IfFreeResult<T> = { ran: true; value: T } | { ran: false; value?: undefined };

export interface Stored<T> {
  value: Json<T>;
  /** When the value was stored, as Date.now() gives it. */
  at: number;
}

export interface OnceResult<T> extends Stored<T> {
  /** Whether this call ran the job. The value is the stored one either way. */
  ran: boolean;
}

export interface FreshResult<T> extends OnceResult<T> {
  stale: false;
}

export interface RefreshResult<T> {
  ran: boolean;
  /** Missing, like `at`, if there is no value yet and the caller would not wait. */
  value?: Json<T>;
  at?: number;
  /** Whether another tab is refreshing the value. */
  stale: boolean;
}

export interface JobEvent {
  /**
   * A run began, was skipped, succeeded or failed; or the tab began to lead, or lost its lock or stepped down.
   * "failed" also says that a result was not saved, or that a helper will try again.
   */
  type: "started" | "skipped" | "completed" | "failed" | "tookOver" | "lost";
  /** The job's name or key. */
  key: string;
  /** Identifies the tab in which it happened. It is empty if the library itself failed. */
  tab: string;
  /** Whether that is this tab. */
  local: boolean;
  at: number;
  /** The run's number, for once, refresh, poll and drain. */
  attempt?: number;
  /** Why the job was skipped (the first three), or its lock lost. */
  reason?: "busy" | "done" | "fresh" | "stolen" | "cutOff" | "suspended" | "handedOver" | "stopped";
  /** The text of a failure. */
  error?: string;
}

/**
 * The names of the DOMExceptions that tabonce rejects with. Their messages give the cause.
 *
 * What a job throws reaches its caller as it is, unless its run had timed out or its lock had gone. Then that
 * is the error, and its message quotes the job's.
 */
export type ErrorName =
  /** The signal aborted, or the lock of a plain request() was stolen or lost. */
  | "AbortError"
  /** The marker or the outbox is corrupt, or the marker is not JSON. forget removes it. */
  | "DataError"
  /** The library's Go program died, and its locks were freed. The next call starts it again. */
  | "ExitError"
  /** The frame was removed, or configure came after the first use. */
  | "InvalidStateError"
  /** The leader went before it had answered a call, which may or may not have run. */
  | "LeaderLostError"
  /** A limit of the arbiter, a service or an outbox would be passed. */
  | "LimitError"
  /** The runtime or the WASM could not be loaded. The next call tries again. */
  | "LoadError"
  /** The job's lock was lost with the lease or the page. */
  | "LockLostError"
  /** The job's lock was stolen. */
  | "LockStolenError"
  /** The arbiter refused this origin, user or version. */
  | "NotAllowedError"
  /** A name or pair of options is not allowed, lead or the calling job holds the key, or this is no browser. */
  | "NotSupportedError"
  /** once or refresh waited for the key's poll, which gave no value. */
  | "PollFailedError"
  /** The browser's storage is full. */
  | "QuotaExceededError"
  /** runTimeout passed. */
  | "RunTimeoutError"
  /** The frame is sandboxed, or site data is blocked. */
  | "SecurityError"
  /** Another connection kept the database from opening for 5 s. */
  | "StorageBlockedError"
  /** IndexedDB failed in another way. */
  | "StorageError"
  /** The key was cleared or forgotten since the call, or its record was claimed, set or wiped while the job ran. */
  | "SupersededError"
  /** The arbiter is not mounted or did not answer a call that does not queue, or live tabs use another fallback. */
  | "UnavailableError"
  /** None of the others. */
  | "UnknownError"
  /** A newer build wrote the record or the database, which is left alone. */
  | "VersionError"
  /** waitTimeout passed. */
  | "WaitTimeoutError";

/** What a helper's error says of the job. The TypeError for a value that JSON cannot hold has this too. */
export interface JobOutcome {
  /** True if the job returned, and so did its work, before the call failed. */
  readonly ran?: boolean;
  /** What the job returned, if `ran` is true. */
  readonly value?: unknown;
}

export interface TabonceError extends DOMException, JobOutcome {
  readonly name: ErrorName;
}

/** A running Go program. */
export interface Program {
  /** Resolves to the exit code, once the program's locks have been let go. */
  exited: Promise<number>;
}

/**
 * Locks that span all browsers of the signed-in user. They always come from the arbiter, need no IndexedDB, and
 * are apart from the browser's own locks of the same name. If nobody is signed in, or the arbiter cannot name
 * users, a call rejects with a NotAllowedError, and a later one tries again.
 */
export interface Devices {
  request<T>(name: string, callback: (lock: DeviceLock) => T): Promise<Awaited<T>>;
  request<T>(name: string, options: LockOptions, callback: (lock: DeviceLock | null) => T): Promise<Awaited<T>>;
  query(): Promise<LockManagerSnapshot>;
  ifFree<T>(name: string, job: Job<DeviceRun, T>): Promise<IfFreeResult<T>>;
  ifFree<T>(name: string, options: JobOptions | undefined, job: Job<DeviceRun, T>): Promise<IfFreeResult<T>>;
  lead(name: string, job: Job<DeviceRun, unknown>): Promise<void>;
  lead(name: string, options: JobOptions | undefined, job: Job<DeviceRun, unknown>): Promise<void>;
}

/** Changes where things are. It must come before the first use. */
export function configure(config: Config): void;

/** Tells which locks the helpers use. */
export function backend(): Promise<"native" | "server" | "local">;

/** Runs the job unless another tab is running it. Nothing is stored, so a tab that asks a moment later runs too. */
export function ifFree<T>(name: string, job: Job<Run, T>): Promise<IfFreeResult<T>>;
export function ifFree<T>(name: string, options: JobOptions | undefined, job: Job<Run, T>): Promise<IfFreeResult<T>>;

/**
 * Runs the job unless an attempt has ever succeeded in this browser. Its value is stored as JSON, and every
 * caller gets it. After a failed attempt, the next waiter tries. If there is no room for the value, the job is
 * marked done without it.
 *
 * If poll leads the key, it polls at once in place of the job. If lead, serve or drain does, the call fails
 * with a NotSupportedError.
 */
export function once<T>(key: string, job: Job<OnceRun, T>): Promise<OnceResult<T>>;
export function once<T>(key: string, options: OnceOptions | undefined, job: Job<OnceRun, T>): Promise<OnceResult<T>>;

// The type of the previous value is a parameter of its own, so that T can be inferred from what the job returns.

/**
 * Runs the job if the stored value is too old or not valid. A failed refresh keeps the old value. On a key that
 * has a leader it does as once does.
 */
export function refresh<T, Previous = T>(
  key: string,
  options: RefreshOptions<Previous> & { ifAvailable?: false },
  job: Job<RefreshRun<Previous>, T>,
): Promise<FreshResult<T>>;
export function refresh<T, Previous = T>(
  key: string,
  options: RefreshOptions<Previous>,
  job: Job<RefreshRun<Previous>, T>,
): Promise<RefreshResult<T>>;

/**
 * Runs the job when this tab leads, and queues again after a loss. Resolves when the job returns or the signal
 * aborts.
 *
 * The job's signal aborts as its page is frozen or left. Return at once: a job that then still waits for a
 * timer or the network keeps the lock until the page thaws. A worker is not told that its page is frozen.
 */
export function lead(name: string, job: Job<Run, unknown>): Promise<void>;
export function lead(name: string, options: JobOptions | undefined, job: Job<Run, unknown>): Promise<void>;

/**
 * Runs the job on one schedule for all tabs, and stores its values for watch. Resolves when the signal aborts.
 *
 * A failed poll is only an event, and the next follows on schedule. A new leader waits out the rest of the
 * interval, and polls at once if the old one was cut short. A hidden leader hands over to a visible tab between
 * polls.
 */
export function poll<T>(name: string, options: PollOptions, job: Job<ValueRun<T>, T>): Promise<void>;

/**
 * Gives the newest stored value, then each newer one, and undefined when it is cleared, forgotten or past its
 * retention. It never goes back, but may skip a value that was soon replaced. Returns the function that stops
 * it.
 *
 * It throws for an argument of the wrong type, and may in a removed or sandboxed frame. A bad key is logged.
 * The listener can neither hold up nor fail a job.
 */
export function watch<T = unknown>(
  key: string,
  listener: (value: Json<T> | undefined, info: { at: number | undefined }) => void,
): () => void;

/** Joins parts with "/", and escapes them so that different parts give different keys. */
export function key(...parts: (string | number)[]): string;

/** Gives the stored value, however old. */
export function get<T = unknown>(key: string): Promise<Stored<T> | undefined>;

/** Stores a value, with no retention. A job that is running under the key fails with a SupersededError. */
export function set<T>(key: string, value: T): Promise<void>;

/**
 * Makes the value stale, and that of a running job too, but keeps it as `previous`. A polled key is polled at
 * once. once is not affected.
 */
export function expire(key: string): Promise<void>;

/**
 * Removes all that is stored under the prefix, outboxes included. Calls that began before, in any tab, frozen
 * or not, can no longer store: they end with a SupersededError. lead, ifFree and serve store nothing, and go
 * on.
 *
 * What this tab calls afterwards comes after it, even if you do not await it, unless over 256 clears or 256
 * forgets are unfinished: such a call gets a SupersededError. It waits for no lock, so a tab that is frozen in a job
 * keeps that job's lock, and a later call may need `takeoverAfter`.
 */
export function clear(prefix: string): Promise<void>;

/**
 * Like clear for one key, except that a poll or a drain goes on. It also deletes an outbox's undeliverable items.
 *
 * once's idempotency key is the same afterwards, so a server that remembers it replays its answer. To have the
 * effect a second time, add a revision to the key.
 */
export function forget(key: string): Promise<void>;

/**
 * Answers calls with the methods that `start` returns, whenever this tab leads. Resolves when the signal
 * aborts.
 *
 * Calls wait until `start` has returned. If it throws, its signal aborts and the tab queues again after a
 * pause. The lock is not held for methods that are still running when the signal aborts, so pass them the
 * signal. A service needs BroadcastChannel, and stays within one browser.
 */
export function serve<Methods, Message>(
  name: ServiceName<Methods, Message>,
  start: Job<ServiceRun<Message>, Methods>,
): Promise<void>;
export function serve<Methods, Message>(
  name: ServiceName<Methods, Message>,
  options: JobOptions | undefined,
  start: Job<ServiceRun<Message>, Methods>,
): Promise<void>;

/**
 * Runs a method in the leader, at most once, and waits for a leader if there is none. If the leader goes before
 * answering, the call fails with a LeaderLostError, unless it says `retry`.
 *
 * A tab's calls begin in order, and run side by side. A method's error keeps its name and message. An unknown
 * method is a NotSupportedError.
 */
export function call<Methods = AnyMethods, Name extends keyof Methods & string = keyof Methods & string>(
  name: ServiceName<Methods>,
  method: Name,
  ...rest: CallRest<Methods[Name]>
): Promise<CallResult<Methods[Name]>>;

/**
 * Gives each message that the leader publishes, in order, in the leader's own tab too. Returns the function
 * that stops it.
 *
 * Nothing is kept for a tab that subscribes later or is in the back/forward cache, and a former leader's
 * messages are dropped once the next has begun. onLeader is called after any such gap.
 */
export function subscribe<Message = unknown>(
  name: ServiceName<unknown, Message>,
  listener: (message: Json<Message>) => void,
): () => void;

/** Gives the service's present leader, each new one, and undefined when one goes. Returns the function that stops it. */
export function onLeader(name: string, listener: (leader: Leader | undefined) => void): () => void;

/** Adds an item to an outbox, whose name must not have U+0000 in it. Resolves once the item is on disk. */
export function enqueue<T>(name: string, item: T): Promise<void>;

/**
 * Handles an outbox's items in order, in one tab at a time, each until the handler returns. Call it in every
 * tab. Resolves when the signal aborts.
 *
 * A handler that throws is a "failed" event. The item stays first, and is tried again after a pause, or at once
 * when the browser comes online. To give an item up, return. `runTimeout` applies to each attempt. A tab can
 * die between delivering an item and removing it, so send the idempotency key.
 *
 * An item that Go enqueued and that is not JSON is a "failed" event, and moves to the outbox `NAME/undeliverable`.
 * Only Go can read it there, and `forget(NAME)` deletes it.
 */
export function drain<T = unknown>(name: string, handler: (item: Json<T>, run: ItemRun) => unknown): Promise<void>;
export function drain<T = unknown>(
  name: string,
  options: JobOptions | undefined,
  handler: (item: Json<T>, run: ItemRun) => unknown,
): Promise<void>;

/**
 * Reports what the jobs of all tabs do. Events can be missed, so decide nothing by them. Returns the function
 * that stops it, and throws as watch does.
 */
export function onEvent(listener: (event: JobEvent) => void): () => void;

/**
 * Starts a Go program of your own, built with the same Go release as the library's files. Resolves when its
 * main function first waits.
 *
 * js.Global() is the page's global object, and nothing of wasm_exec.js is put on it. When the program exits or
 * panics, its sockets are closed and its locks freed; the page's own holds are untouched. It chooses its back
 * end with browser.Open, so configure does not apply to it.
 */
export function run(wasmUrl: string | URL): Promise<Program>;

export const devices: Devices;

export interface Tabonce {
  configure: typeof configure;
  backend: typeof backend;
  ifFree: typeof ifFree;
  once: typeof once;
  refresh: typeof refresh;
  lead: typeof lead;
  poll: typeof poll;
  watch: typeof watch;
  forget: typeof forget;
  key: typeof key;
  get: typeof get;
  set: typeof set;
  expire: typeof expire;
  clear: typeof clear;
  serve: typeof serve;
  call: typeof call;
  subscribe: typeof subscribe;
  onLeader: typeof onLeader;
  enqueue: typeof enqueue;
  drain: typeof drain;
  onEvent: typeof onEvent;
  run: typeof run;
  devices: Devices;
}

declare global {
  var tabonce: Tabonce;
}

declare const api: Tabonce;
export default api;
