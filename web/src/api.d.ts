// The JavaScript API of tabonce. Times are in milliseconds.

export interface Config {
  /** The folder that holds the library's files. A script tag's default is its own folder. */
  assets?: string | URL;
  /** What to use where there are no native locks. "local" needs no server. All tabs must agree. */
  fallback?: "arbiter" | "local";
  /** The arbiter's URL. The default is `ws` in the assets folder. */
  arbiter?: string | URL;
  /** Makes the helpers use the arbiter even where there are native locks. The two do not exclude each other. */
  forceArbiter?: boolean;
}

/** What a value is after JSON: a Date has become text, and what JSON cannot hold is `never`. */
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
  /** Ends the wait and the job. */
  signal?: AbortSignal;
  /** Bounds the wait for the lock, and ends it with a WaitTimeoutError. */
  waitTimeout?: number;
  /** Bounds each run of the job, and aborts its signal with a RunTimeoutError. */
  runTimeout?: number;
}

export interface StoringOptions extends JobOptions {
  /** How long the value stays, or the record of a failed attempt. The default is until it is forgotten. */
  retention?: number;
}

export interface OnceOptions extends StoringOptions {
  /** Takes the lock from an attempt that has run for this long, and runs the job beside it. */
  takeoverAfter?: number;
}

export interface Freshness<T> {
  maxAge: number;
  /** Whether the stored value will do. It is asked again inside the lock. */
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
  every: number;
  /** Takes the lead from a tab that has finished no poll for this long. */
  takeoverAfter?: number;
}

export interface Run {
  /** Aborts when the job should stop. The lock is held until the job has settled. */
  signal: AbortSignal;
}

export interface OnceRun extends Run {
  /** Counts from 1, in all tabs together. */
  attempt: number;
  /** The same for every attempt, tab and device. Send it as the Idempotency-Key header. */
  idempotencyKey: string;
}

export interface ValueRun<T> extends Run {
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
  stale: boolean;
}

export interface JobEvent {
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

/** The names of the DOMExceptions that tabonce rejects with. A job's own error is passed on as it is. */
export type ErrorName =
  | "AbortError"
  | "DataError"
  | "ExitError"
  | "InvalidStateError"
  | "LeaderLostError"
  | "LimitError"
  | "LoadError"
  | "LockLostError"
  | "LockStolenError"
  | "NotAllowedError"
  | "NotSupportedError"
  | "PollFailedError"
  | "QuotaExceededError"
  | "RunTimeoutError"
  | "SecurityError"
  | "StorageBlockedError"
  | "StorageError"
  | "SupersededError"
  | "UnavailableError"
  | "UnknownError"
  | "VersionError"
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

/** Locks that span all browsers of the signed-in user. They always come from the arbiter. */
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

/** Runs the job unless another tab is running it. */
export function ifFree<T>(name: string, job: Job<Run, T>): Promise<IfFreeResult<T>>;
export function ifFree<T>(name: string, options: JobOptions | undefined, job: Job<Run, T>): Promise<IfFreeResult<T>>;

/** Runs the job unless an attempt has ever succeeded in this browser. Its value is stored as JSON. */
export function once<T>(key: string, job: Job<OnceRun, T>): Promise<OnceResult<T>>;
export function once<T>(key: string, options: OnceOptions | undefined, job: Job<OnceRun, T>): Promise<OnceResult<T>>;

// The type of the previous value is a parameter of its own, so that T can be inferred from what the job returns.

/** Runs the job if the stored value is too old or not valid. If a poll leads the key, that polls at once instead. */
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

/** Runs the job when this tab leads, and queues again after a loss. Resolves when the job returns or the signal aborts. */
export function lead(name: string, job: Job<Run, unknown>): Promise<void>;
export function lead(name: string, options: JobOptions | undefined, job: Job<Run, unknown>): Promise<void>;

/** Runs the job on one schedule for all tabs, and stores its values. Resolves when the signal aborts. */
export function poll<T>(name: string, options: PollOptions, job: Job<ValueRun<T>, T>): Promise<void>;

/** Gives the newest stored value, then each newer one, and undefined when it goes. Returns the function that stops it. */
export function watch<T = unknown>(
  key: string,
  listener: (value: Json<T> | undefined, info: { at: number | undefined }) => void,
): () => void;

/** Joins parts with "/", and escapes them so that different parts give different keys. */
export function key(...parts: (string | number)[]): string;

/** Gives the stored value, however old. */
export function get<T = unknown>(key: string): Promise<Stored<T> | undefined>;

/** Stores a value, and supersedes a job that is running under the key. */
export function set<T>(key: string, value: T): Promise<void>;

/** Makes the value stale, but keeps it as `previous`. A polled key is polled at once. */
export function expire(key: string): Promise<void>;

/** Removes all that is stored under the prefix. Calls that began before, in any tab, end with a SupersededError. */
export function clear(prefix: string): Promise<void>;

/** Like clear, for one key, except that a poll or a drain goes on. */
export function forget(key: string): Promise<void>;

/** Answers calls with the methods that `start` returns, whenever this tab leads. Resolves when the signal aborts. */
export function serve<Methods, Message>(
  name: ServiceName<Methods, Message>,
  start: Job<ServiceRun<Message>, Methods>,
): Promise<void>;
export function serve<Methods, Message>(
  name: ServiceName<Methods, Message>,
  options: JobOptions | undefined,
  start: Job<ServiceRun<Message>, Methods>,
): Promise<void>;

/** Runs a method in the leader, at most once, and waits for a leader if there is none. */
export function call<Methods = AnyMethods, Name extends keyof Methods & string = keyof Methods & string>(
  name: ServiceName<Methods>,
  method: Name,
  ...rest: CallRest<Methods[Name]>
): Promise<CallResult<Methods[Name]>>;

/** Gives each message that the leader publishes, in order. Returns the function that stops it. */
export function subscribe<Message = unknown>(
  name: ServiceName<unknown, Message>,
  listener: (message: Json<Message>) => void,
): () => void;

/** Gives the service's present leader, each new one, and undefined when one goes. Returns the function that stops it. */
export function onLeader(name: string, listener: (leader: Leader | undefined) => void): () => void;

/** Adds an item to an outbox. Resolves once it is on disk. */
export function enqueue<T>(name: string, item: T): Promise<void>;

/** Handles an outbox's items in order, in one tab at a time, each until the handler returns. Resolves when the signal aborts. */
export function drain<T = unknown>(name: string, handler: (item: Json<T>, run: ItemRun) => unknown): Promise<void>;
export function drain<T = unknown>(
  name: string,
  options: JobOptions | undefined,
  handler: (item: Json<T>, run: ItemRun) => unknown,
): Promise<void>;

/** Reports what the jobs of all tabs do. Returns the function that stops it. */
export function onEvent(listener: (event: JobEvent) => void): () => void;

/** Starts a Go program of your own, and frees its locks if it exits. Resolves when its main function first waits. */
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
