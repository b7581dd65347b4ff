// What the user's function is given. Making a signal and parsing the previous value both cost more than
// a short job does, and many jobs use neither, so each is made on first use.

const runOfSignal = new WeakMap<AbortSignal, Run>();

/** The id of the operation whose running job has this signal. Passing it on is like passing a context in Go. */
export const operationOf = (signal: AbortSignal | undefined): number | undefined =>
  signal && runOfSignal.get(signal)?.operation;

/** One run of the user's function. */
export class Run {
  aborted = false;
  private reason: unknown;
  private controller: AbortController | undefined;

  constructor(
    /** Undefined once the run has ended. */
    public operation: number | undefined,
    private readonly Controller: typeof AbortController,
  ) {}

  get signal(): AbortSignal {
    if (!this.controller) {
      this.controller = new this.Controller();
      runOfSignal.set(this.controller.signal, this);
      if (this.aborted) this.controller.abort(this.reason);
    }
    return this.controller.signal;
  }

  abort(reason?: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    this.controller?.abort(reason);
  }
}

/** Adds a property that behaves as an ordinary one, but calls `make` when it is first read. */
export function withLazy(object: object, name: string, make: () => unknown): object {
  let made: [unknown] | undefined;
  return Object.defineProperty(object, name, {
    enumerable: true,
    configurable: true,
    get() {
      made ??= [make()];
      return made[0];
    },
    set(value) {
      made = [value];
    },
  });
}
