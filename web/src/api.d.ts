// The JavaScript API of tabonce. Times are in milliseconds.

export interface Config {
  /** The folder that holds the library's files. A script tag's default is its own folder. */
  assets?: string | URL;
  /** The arbiter's URL. The default is `ws` in the assets folder. */
  arbiter?: string | URL;
  /** Makes the helpers use the arbiter even where there are native locks. The two do not exclude each other. */
  forceArbiter?: boolean;
}

export interface JobOptions {
  /** Ends the wait and the job. */
  signal?: AbortSignal;
  /** Bounds the wait for the lock, and ends it with a WaitTimeoutError. */
  waitTimeout?: number;
  /** Bounds each run of the job, and aborts its signal with a RunTimeoutError. */
  runTimeout?: number;
}

export interface OnceOptions extends JobOptions {
  /** How long the marker stays. The default is until it is forgotten. */
  retention?: number;
  /** Takes the lock from an attempt that has run for this long, and runs the job beside it. */
  takeoverAfter?: number;
}

export interface RefreshOptions extends JobOptions {
  maxAge: number;
  /** Takes the old value, marked stale, rather than wait for another tab's refresh. */
  ifAvailable?: boolean;
  /** Takes the lock from a refresh that has run for this long. Not with ifAvailable. */
  takeoverAfter?: number;
}

export interface PollOptions extends JobOptions {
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
  previous: T | undefined;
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

export interface OnceResult<T> {
  /** Whether this call ran the job. The value is the stored one either way. */
  ran: boolean;
  value: T;
  /** When the value was stored, as Date.now() gives it. */
  at: number;
}

export interface RefreshResult<T> {
  ran: boolean;
  /** Missing, like `at`, if there is no value yet and the caller would not wait. */
  value?: T;
  at?: number;
  stale: boolean;
}

export interface JobEvent {
  type: "started" | "skipped" | "completed" | "failed" | "tookOver" | "lost";
  /** The job's name or key. */
  key: string;
  /** Stands for the tab in which it happened. It is empty if the library itself failed. */
  tab: string;
  /** Whether that is this tab. */
  local: boolean;
  at: number;
  /** The run's number, for once, refresh and poll. */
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
export function backend(): Promise<"native" | "server">;

/** Runs the job unless another tab is running it. */
export function ifFree<T>(name: string, job: Job<Run, T>): Promise<IfFreeResult<T>>;
export function ifFree<T>(name: string, options: JobOptions | undefined, job: Job<Run, T>): Promise<IfFreeResult<T>>;

/** Runs the job unless an attempt has ever succeeded in this browser. Its value is stored as JSON. */
export function once<T>(key: string, job: Job<OnceRun, T>): Promise<OnceResult<T>>;
export function once<T>(key: string, options: OnceOptions | undefined, job: Job<OnceRun, T>): Promise<OnceResult<T>>;

/** Runs the job if the stored value is older than maxAge. If a poll leads the key, that polls at once instead. */
export function refresh<T>(key: string, options: RefreshOptions, job: Job<ValueRun<T>, T>): Promise<RefreshResult<T>>;

/** Runs the job when this tab leads, and queues again after a loss. Resolves when the job returns or the signal aborts. */
export function lead(name: string, job: Job<Run, unknown>): Promise<void>;
export function lead(name: string, options: JobOptions | undefined, job: Job<Run, unknown>): Promise<void>;

/** Runs the job on one schedule for all tabs, and stores its values. Resolves when the signal aborts. */
export function poll<T>(name: string, options: PollOptions, job: Job<ValueRun<T>, T>): Promise<void>;

/** Gives the newest stored value, then each newer one. Returns the function that stops it. */
export function watch<T = unknown>(key: string, listener: (value: T, info: { at: number }) => void): () => void;

/** Drops a marker or value, so that its job runs again. */
export function forget(key: string): Promise<void>;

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
  onEvent: typeof onEvent;
  run: typeof run;
  devices: Devices;
}

declare global {
  var tabonce: Tabonce;
}

declare const api: Tabonce;
export default api;
