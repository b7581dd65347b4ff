// The job helpers: package jobs decides, and this calls the user's function when Go says so.

import type { JobOptions } from "../api";
import { onAbort } from "../loader/abort";
import type { Helper, Scope } from "../contract";
import type { Failure } from "./bridge";
import type { Caller } from "./caller";
import { decode, encode, parse, stringify } from "./json";
import { checkName, checkOptions } from "./options";

// These match ../../../wasm/jobs.go.
enum News {
  Run,
  Stop,
  Done,
  Failed,
}

/** What Go has for the job, of which `previous` is still encoded. */
interface Input {
  attempt?: number;
  idempotencyKey?: string;
  token?: number;
  previous?: Uint8Array;
}

/** The value's bytes are left out if this call ran the job, and so has them already. */
interface Outcome {
  ran: boolean;
  value?: Uint8Array;
  at?: number;
  stale: boolean;
  backend?: string;
}

type Job = (run: object) => unknown;

const stores = (helper: Helper) => helper === "once" || helper === "refresh" || helper === "poll";

export function call(caller: Caller, scope: Scope, helper: Helper, name: unknown, options: unknown, job: unknown) {
  return new Promise<unknown>((resolve, reject) => {
    const { TypeError: Mistake } = caller.client.realm;
    const key = helper === "backend" ? "" : checkName(name, Mistake);
    const settings = checkOptions(helper, options, Mistake);
    if (helper !== "backend" && helper !== "forget" && typeof job !== "function") {
      throw new Mistake("The job, which comes last, is not a function.");
    }
    const { id } = new JobCall(caller, helper, job as Job, (options as JobOptions).signal, resolve, reject);
    caller.go.start(id, scope === "devices", helper, key, settings);
  });
}

/** One call of a helper, which may run its job many times, but one at a time. */
class JobCall {
  readonly id: number;
  private readonly ignoreAborts: () => void;
  /** Of the run in progress. */
  private controller: AbortController | undefined;
  /** What the last run returned (as JSON, if it is to be stored) or threw. */
  private result: unknown;

  constructor(
    private readonly caller: Caller,
    private readonly helper: Helper,
    private readonly job: Job,
    private readonly signal: AbortSignal | undefined,
    private readonly resolve: (value: unknown) => void,
    private readonly reject: (reason: unknown) => void,
  ) {
    this.id = caller.open(this);
    this.ignoreAborts = onAbort(signal, () => {
      const { controller } = this;
      caller.go.cancel(this.id);
      controller?.abort(signal?.reason);
    });
  }

  // Microtasks, not tasks: a leader must be able to step down within a freeze or pagehide event.
  hear(news: News, detail: Input & Outcome & Failure): void {
    switch (news) {
      case News.Run: {
        const controller = new this.caller.client.realm.AbortController();
        this.controller = controller;
        queueMicrotask(() => this.run(controller, detail));
        break;
      }
      case News.Stop:
        this.stop(detail);
        break;
      case News.Done:
        this.close();
        queueMicrotask(() => this.finish(detail));
        break;
      case News.Failed:
        this.fail(detail);
    }
  }

  fail(failure: Failure): void {
    this.stop(failure);
    this.close();
    const stopped = this.signal?.aborted && (this.helper === "lead" || this.helper === "poll");
    if (stopped) this.resolve(undefined);
    else this.reject(this.reason(failure));
  }

  abandon(): void {
    this.ignoreAborts();
    this.caller.go.cancel(this.id);
    // The frame's promises will never settle.
    if (this.controller) this.settle(this.controller, "the frame was removed");
  }

  private reason(failure: Failure): unknown {
    if (failure.name === "job") return this.result;
    return failure.name === "signal" ? this.signal?.reason : this.caller.error(failure);
  }

  private stop(why: Failure): void {
    const { controller } = this;
    if (controller && why.name !== "signal") queueMicrotask(() => controller.abort(this.caller.error(why)));
  }

  private close(): void {
    this.ignoreAborts();
    this.caller.close(this.id);
  }

  private async run(controller: AbortController, input: Input): Promise<void> {
    try {
      controller.signal.throwIfAborted();
      const { job } = this;
      const value = await job(this.argument(controller.signal, input));
      this.result = stores(this.helper) ? stringify(value) : value;
      this.settle(controller, undefined, stores(this.helper) ? encode(this.result as string) : undefined);
    } catch (error) {
      this.result = error;
      this.settle(controller, describe(error));
    }
  }

  private argument(signal: AbortSignal, { previous, ...rest }: Input): object {
    if (this.helper !== "refresh" && this.helper !== "poll") return { signal, ...rest };
    const { realm } = this.caller.client;
    let parsed: unknown;
    return {
      signal,
      // Most jobs never look, and it may be large.
      get previous() {
        parsed ??= previous && parse(realm, decode(previous));
        return parsed;
      },
    };
  }

  private settle(controller: AbortController, error: string | undefined, value?: Uint8Array): void {
    if (this.controller !== controller) return;
    this.controller = undefined;
    this.caller.go.settle(this.id, error, value);
  }

  private finish(outcome: Outcome): void {
    try {
      this.resolve(this.answer(outcome));
    } catch (error) {
      this.reject(this.caller.error({ name: "DataError", message: `The stored value is not JSON: ${describe(error)}` }));
    }
  }

  private answer({ ran, value, at, stale, backend }: Outcome): unknown {
    const stored = () => parse(this.caller.client.realm, ran ? (this.result as string) : decode(value ?? new Uint8Array()));
    switch (this.helper) {
      case "ifFree":
        return ran ? { ran, value: this.result } : { ran };
      case "once":
        return { ran, value: stored(), at };
      case "refresh":
        return at === undefined ? { ran, stale } : { ran, value: stored(), at, stale };
      default:
        return backend;
    }
  }
}

function describe(error: unknown): string {
  try {
    return String(error);
  } catch {
    return "a value that cannot be shown";
  }
}
