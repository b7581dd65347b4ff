// The job helpers: package jobs decides, and this calls the user's function when Go says so.

import type { Invocation } from "../contract";
import { onAbort, reasonOf } from "../loader/abort";
import { runsUntilStopped } from "../loader/options";
import { connect, flush } from "./batch";
import { type Failure, JobUpdate, type Receiver, RunEnd } from "./bridge";
import { check, type Decoded, decode, describe, parse, stringify } from "./json";
import type { Port } from "./port";
import { roundTrip } from "./roundtrip";
import { operationOf, Run, withLazy } from "./run";
import { serveTerm } from "./serve";
import { startInGo } from "./start";

interface PendingInvocation extends Invocation {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

export function call(port: Port, invocation: Invocation): Promise<unknown> {
  return new Promise((resolve, reject) => {
    check(invocation.value);
    if (invocation.helper === "call" || invocation.helper === "enqueue")
      return roundTrip(port, invocation, resolve, reject);
    if (invocation.helper === "serve") connect(port);
    const { id } = new Operation(port, { ...invocation, resolve, reject });
    startInGo(port, id, invocation, operationOf(invocation.signal));
  });
}

/**
 * One use of a helper, which may run its job many times, but one at a time. It reacts to Go
 * in microtasks, so that a leader can step down within a freeze or pagehide event.
 */
class Operation implements Receiver {
  readonly id: number;
  private readonly ignoreAborts: () => void;
  /** The run in progress. */
  private current: Run | undefined;
  /** What the last run returned or threw. */
  private result: unknown;
  /** Whether the job has returned, and so done its work. An error then carries its value. */
  private ran = false;
  /** Why the value could not be stored, if the job was recorded without it. */
  private unstorable: TypeError | undefined;
  /** The JSON of the last run's value. Parsing it gives the tab that ran the job what the other tabs will get. */
  private json = "";

  constructor(
    private readonly port: Port,
    private readonly invocation: PendingInvocation,
  ) {
    this.id = port.open(this);
    this.ignoreAborts = onAbort(invocation.signal, () => {
      flush();
      port.go.cancel(this.id);
      this.current?.abort(invocation.signal?.reason);
    });
  }

  receive(update: JobUpdate, first: Uint8Array & Failure, ...details: [never, never, never]): void {
    const { realm } = this.port.client;
    if (update === JobUpdate.Validate) {
      const stored = decode(realm, first);
      queueMicrotask(() => this.validate(stored, details[0]));
    } else if (update === JobUpdate.Run) {
      this.begin(first, details[0], details[1]);
    } else if (update === JobUpdate.Stop) {
      this.stop(first);
    } else if (update === JobUpdate.Done) {
      this.close();
      const stored = first ? decode(realm, first) : { value: parse(realm, this.json) };
      if (this.unstorable) this.invocation.reject(this.withOutcome(this.unstorable));
      else queueMicrotask(() => this.finish(stored, ...details));
    } else {
      this.fail(first);
    }
  }

  fail(failure: Failure): void {
    const { helper, signal, resolve, reject } = this.invocation;
    this.stop(failure);
    this.close();
    if (signal?.aborted && runsUntilStopped(helper)) resolve(undefined);
    else reject(this.reason(failure));
  }

  abandon(): void {
    this.ignoreAborts();
    const run = this.current;
    flush();
    this.port.go.cancel(this.id);
    // The frame's promises will never settle.
    if (run) this.finishRun(run, RunEnd.Aborted);
    // Its job may still be running: a function of another frame, or a tab's in tabonce/testing.
    queueMicrotask(() => run?.abort());
  }

  /** Asks the user whether the stored value is valid. Go takes any text but "" for yes. */
  private async validate(stored: Decoded, at: number): Promise<void> {
    const { valid } = this.invocation;
    try {
      this.report(RunEnd.Returned, stored && (await valid?.(stored.value, { at })) ? "yes" : "");
    } catch (error) {
      this.result = error;
      this.report(RunEnd.Threw, describe(error));
    }
  }

  /** `input` is an item or the previous value. `number` is the attempt, or for ifFree and lead a fencing token. */
  private begin(input: Uint8Array | undefined, number: number, idempotencyKey: string): void {
    const { realm } = this.port.client;
    const { scope, helper } = this.invocation;
    const run = new Run(this.id, realm.AbortController);
    const argument = withLazy({}, "signal", () => run.signal);
    if (scope === "devices") {
      Object.assign(argument, { token: number });
    } else if (helper === "once" || helper === "drain") {
      Object.assign(argument, { attempt: number, idempotencyKey });
    } else if (this.stores()) {
      const previous = input?.slice();
      withLazy(argument, "previous", () => previous && decode(realm, previous)?.value);
      if (helper === "refresh") Object.assign(argument, { idempotencyKey });
    }
    const item = helper === "drain" && input && decode(realm, input);
    this.current = run;
    queueMicrotask(() => {
      if (item === undefined) this.finishRun(run, RunEnd.NotJson);
      else this.callJob(run, item ? [item.value, argument] : [argument]);
    });
  }

  private async callJob(run: Run, args: unknown[]): Promise<void> {
    const { job, helper } = this.invocation;
    try {
      if (run.aborted) throw run.signal.reason;
      if (helper === "serve") await serveTerm(this.port, this.invocation, this.id, run.signal);
      this.result = await job(...args);
      // The return of the function does not complete a poll or a drain, nor a lead whose signal has aborted.
      this.ran = helper === "lead" ? !run.aborted : !runsUntilStopped(helper);
      this.finishRun(run, RunEnd.Returned, this.stores() ? this.store(this.result) : "");
    } catch (error) {
      this.result = error;
      if (run.aborted && error === run.signal.reason) this.finishRun(run, RunEnd.Aborted);
      else this.finishRun(run, RunEnd.Threw, describe(error));
    }
  }

  private store(value: unknown): string {
    this.json = "";
    try {
      this.json = stringify(value);
    } catch (cause) {
      const message = `The job ran, but its value cannot be stored: ${describe(cause).replace("TypeError: ", "")}`;
      const error = new this.port.client.realm.TypeError(message);
      // A poll fails and keeps the old value. Other jobs are recorded without one, so that no tab repeats them.
      if (this.invocation.helper === "poll") throw error;
      this.unstorable = error;
    }
    return this.json;
  }

  private finishRun(run: Run, end: RunEnd, valueOrError = ""): void {
    if (this.current !== run) return;
    this.current = undefined;
    run.operation = undefined;
    this.report(end, valueOrError);
  }

  private report(end: RunEnd, valueOrError: string): void {
    this.port.go.finishRun(this.id, this.port.inbox.write([end, valueOrError]));
  }

  private stop(why: Failure): void {
    const run = this.current;
    if (run) queueMicrotask(() => run.abort(this.reason(why)));
  }

  private close(): void {
    this.ignoreAborts();
    this.port.close(this.id);
  }

  private stores(): boolean {
    return ["once", "refresh", "poll"].includes(this.invocation.helper);
  }

  private reason(failure: Failure): unknown {
    if (failure.name === "thrown") return this.result;
    if (failure.name === "signal") return reasonOf(this.invocation.signal);
    return this.withOutcome(this.port.error(failure));
  }

  private withOutcome(error: Error): Error {
    return Object.assign(error, this.ran ? { ran: true, value: this.result } : { ran: false });
  }

  private finish(stored: Decoded, ran: boolean, at: number | undefined, stale: boolean): void {
    const { helper, valid, signal, resolve } = this.invocation;
    if (stale && (!stored || at === undefined)) {
      resolve({ ran, stale });
    } else if (stored) {
      resolve(this.answer(ran, stored.value, at, stale));
    } else if (helper === "refresh" && !valid) {
      // refresh treats a value that is not JSON as a miss, but Go cannot tell. So call again with a `valid` option,
      // through which this side refuses the value and Go runs the job.
      // The new call is dated 1 ms earlier, so that a clear of the same millisecond still supersedes it.
      const { began = Date.now() } = this.invocation;
      if (signal?.aborted) this.fail({ name: "signal", message: "" });
      else resolve(call(this.port, { ...this.invocation, began: began - 1, valid: () => true }));
    } else {
      this.fail({ name: "DataError", message: "the stored value is not JSON" });
    }
  }

  private answer(ran: boolean, value: unknown, at: number | undefined, stale: boolean): unknown {
    switch (this.invocation.helper) {
      case "backend":
        return value;
      case "ifFree":
        return ran ? { ran, value: this.result } : { ran };
      case "get":
        return at === undefined ? at : { value, at };
      case "once":
        return { ran, value, at };
      case "refresh":
        return { ran, value, at, stale };
      default:
        return undefined;
    }
  }
}
