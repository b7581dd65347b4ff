// The job helpers: package jobs decides, and this calls the user's function when Go says so.

import type { Invocation } from "../contract";
import { onAbort, reasonOf } from "../loader/abort";
import { runsUntilStopped } from "../loader/options";
import { connect, flush } from "./batch";
import { type Failure, JobUpdate, type Receiver, RunEnd } from "./bridge";
import { check, decode, describe, encode, parse, stringify } from "./json";
import type { Port } from "./port";
import { roundTrip } from "./roundtrip";
import { serveTerm } from "./serve";

interface PendingInvocation extends Invocation {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** The operation that each running job's signal belongs to. Passing the signal on is like passing a context in Go. */
const operationOfSignal = new WeakMap<AbortSignal, number>();

export function call(port: Port, invocation: Invocation): Promise<unknown> {
  return new Promise((resolve, reject) => {
    check(invocation.value);
    if (invocation.helper === "call" || invocation.helper === "enqueue")
      return roundTrip(port, invocation, resolve, reject);
    if (invocation.helper === "serve") connect(port);
    const { id } = new Operation(port, { ...invocation, resolve, reject });
    const parent = invocation.signal && operationOfSignal.get(invocation.signal);
    const { began, valid, json } = invocation;
    const options = { ...invocation.options, began, valid: !!valid, value: json && encode(json) };
    flush();
    port.go.start(id, invocation.scope === "devices", invocation.helper, invocation.key, options, parent ?? 0);
  });
}

/**
 * One use of a helper, which may run its job many times, but one at a time. It reacts to Go
 * in microtasks, so that a leader can step down within a freeze or pagehide event.
 */
class Operation implements Receiver {
  readonly id: number;
  private readonly ignoreAborts: () => void;
  /** Of the run in progress. */
  private controller: AbortController | undefined;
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
      this.controller?.abort(invocation.signal?.reason);
    });
  }

  receive(update: JobUpdate, ...details: [never, never, never, never]): unknown {
    switch (update) {
      case JobUpdate.Validate:
        return queueMicrotask(() => this.validate(details[0], details[1]));
      case JobUpdate.Run:
        return this.begin(details[0], details[1], details[2]);
      case JobUpdate.Stop:
        return this.stop(details[0]);
      case JobUpdate.Done:
        this.close();
        if (this.unstorable) return this.invocation.reject(this.withOutcome(this.unstorable));
        return queueMicrotask(() => this.finish(...details));
      default:
        return this.fail(details[0]);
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
    const { controller } = this;
    flush();
    this.port.go.cancel(this.id);
    // The frame's promises will never settle.
    if (controller) this.finishRun(controller, RunEnd.Aborted);
    // Its job may still be running: a function of another frame, or a tab's in tabonce/testing.
    queueMicrotask(() => controller?.abort());
  }

  /** Asks the user whether the stored value is valid. Go takes any bytes for yes. */
  private async validate(bytes: Uint8Array, at: number): Promise<void> {
    try {
      const stored = decode(this.port.client.realm, bytes);
      const { valid } = this.invocation;
      const accepted = stored && (await valid?.(stored.value, { at }));
      this.port.go.finishRun(this.id, RunEnd.Returned, accepted ? encode("") : undefined);
    } catch (error) {
      this.result = error;
      this.port.go.finishRun(this.id, RunEnd.Threw, describe(error));
    }
  }

  /**
   * `number` is a fencing token for ifFree and lead, and otherwise the attempt. `input` is an item or the
   * previous value.
   */
  private begin(number: number, idempotencyKey: string, input: Uint8Array | undefined): void {
    const { realm } = this.port.client;
    const controller = new realm.AbortController();
    const { signal } = controller;
    const { scope, helper } = this.invocation;
    let argument: object = { signal };
    if (scope === "devices") argument = { signal, token: number };
    else if (helper === "once" || helper === "drain") argument = { signal, attempt: number, idempotencyKey };
    else if (this.stores()) argument = withPrevious(signal, () => input && decode(realm, input)?.value);
    if (helper === "refresh") Object.assign(argument, { idempotencyKey });
    this.controller = controller;
    operationOfSignal.set(signal, this.id);
    queueMicrotask(() => this.run(controller, argument, input));
  }

  private async run(controller: AbortController, argument: object, input: Uint8Array | undefined): Promise<void> {
    const { signal } = controller;
    const { job, helper } = this.invocation;
    try {
      if (signal.aborted) throw signal.reason;
      if (helper === "serve") await serveTerm(this.port, this.invocation, this.id, signal);
      const item = helper === "drain" && input && decode(this.port.client.realm, input);
      if (item === undefined) return this.finishRun(controller, RunEnd.NotJson);
      this.result = await (item ? job(item.value, argument) : job(argument));
      // The return of the function does not complete a poll or a drain, nor a lead whose signal has aborted.
      this.ran = helper === "lead" ? !signal.aborted : !runsUntilStopped(helper);
      this.finishRun(controller, RunEnd.Returned, this.stores() ? this.store(this.result) : undefined);
    } catch (error) {
      this.result = error;
      if (signal.aborted && error === signal.reason) this.finishRun(controller, RunEnd.Aborted);
      else this.finishRun(controller, RunEnd.Threw, describe(error));
    }
  }

  private store(value: unknown): Uint8Array {
    this.json = "";
    try {
      this.json = stringify(value);
    } catch (cause) {
      const message = `The job ran, but its value cannot be stored: ${describe(cause).replace("TypeError: ", "")}`;
      const error = new this.port.client.realm.TypeError(message);
      // A poll keeps the old value. Any other job is recorded with none, or the next tab would repeat it.
      if (this.invocation.helper === "poll") throw error;
      this.unstorable = error;
    }
    return encode(this.json);
  }

  private finishRun(controller: AbortController, end: RunEnd, valueOrError?: Uint8Array | string): void {
    if (this.controller !== controller) return;
    this.controller = undefined;
    operationOfSignal.delete(controller.signal);
    this.port.go.finishRun(this.id, end, valueOrError);
  }

  private stop(why: Failure): void {
    const { controller } = this;
    if (controller) queueMicrotask(() => controller.abort(this.reason(why)));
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

  private finish(ran: boolean, at: number | undefined, stale: boolean, bytes: Uint8Array | undefined): void {
    const { helper, valid, signal, resolve } = this.invocation;
    const { realm } = this.port.client;
    const stored = bytes ? decode(realm, bytes) : { value: parse(realm, this.json) };
    if (stale && (!stored || at === undefined)) {
      resolve({ ran, stale });
    } else if (stored) {
      resolve(this.answer(ran, stored.value, at, stale));
    } else if (helper === "refresh" && !valid) {
      // To refresh, a value that is not JSON is a miss. With the option valid, Go learns of that in time to run the job.
      if (signal?.aborted) this.fail({ name: "signal", message: "" });
      else resolve(call(this.port, { ...this.invocation, valid: () => true }));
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

/** Parses the previous value on first use, since many jobs never look at it. */
function withPrevious(signal: AbortSignal, read: () => unknown): object {
  let parsed: [unknown] | undefined;
  return {
    signal,
    get previous() {
      parsed ??= [read()];
      return parsed[0];
    },
    set previous(value) {
      parsed = [value];
    },
  };
}
