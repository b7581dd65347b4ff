// The job helpers: package jobs decides, and this calls the user's function when Go says so.

import type { Order } from "../contract";
import { onAbort, reasonOf } from "../loader/abort";
import { runsUntilStopped } from "../loader/options";
import { type Call, type Failure, JobNews } from "./bridge";
import type { Caller } from "./caller";
import { check, decode, describe, encode, parseLater, stringify } from "./json";
import { connect, flush } from "./mail";
import { request } from "./requests";
import { serveTerm } from "./serve";

interface PromisedOrder extends Order {
  resolve(value: unknown): void;
  reject(reason: unknown): void;
}

/** The call that each running job's signal belongs to. Passing the signal on is like passing a context in Go. */
const callOfSignal = new WeakMap<AbortSignal, number>();

export function call(caller: Caller, order: Order): Promise<unknown> {
  return new Promise((resolve, reject) => {
    check(order.value);
    if (order.helper === "call" || order.helper === "enqueue") return request(caller, order, resolve, reject);
    if (order.helper === "serve") connect(caller);
    const { id } = new JobCall(caller, { ...order, resolve, reject });
    const parent = order.signal && callOfSignal.get(order.signal);
    const { began, valid, json } = order;
    const options = { ...order.options, began, valid: !!valid, value: json && encode(json) };
    flush();
    caller.go.start(id, order.scope === "devices", order.helper, order.key, options, parent ?? 0);
  });
}

/**
 * One call of a helper, which may run its job many times, but one at a time. It takes its
 * steps in microtasks, so that a leader can step down within a freeze or pagehide event.
 */
class JobCall implements Call {
  readonly id: number;
  private readonly ignoreAborts: () => void;
  /** Of the run in progress. */
  private controller: AbortController | undefined;
  /** What the last run returned or threw. */
  private result: unknown;
  /** Whether the job has returned, and so done the call's work. An error then carries its value. */
  private ran = false;
  /** Why the value could not be stored, if the job was recorded without it. */
  private unstorable: TypeError | undefined;
  /** The value that Go read or was given last. So the tab that ran a job gets what the others will. */
  private stored: () => unknown = nothing;

  constructor(
    private readonly caller: Caller,
    private readonly order: PromisedOrder,
  ) {
    this.id = caller.open(this);
    this.ignoreAborts = onAbort(order.signal, () => {
      flush();
      caller.go.cancel(this.id);
      this.controller?.abort(order.signal?.reason);
    });
  }

  hear(news: JobNews, ...details: [never, never, never]): unknown {
    switch (news) {
      case JobNews.Value:
        return this.keep(details[0]);
      case JobNews.Ask:
        return queueMicrotask(() => this.ask(details[0]));
      case JobNews.Run:
        return this.begin(...details);
      case JobNews.Stop:
        return this.stop(details[0]);
      case JobNews.Done:
        this.close();
        if (this.unstorable) return this.order.reject(this.withOutcome(this.unstorable));
        return queueMicrotask(() => this.order.resolve(this.answer(...details)));
      default:
        return this.fail(details[0]);
    }
  }

  fail(failure: Failure): void {
    const { helper, signal, resolve, reject } = this.order;
    this.stop(failure);
    this.close();
    if (signal?.aborted && runsUntilStopped(helper)) resolve(undefined);
    else reject(this.reason(failure));
  }

  abandon(): void {
    this.ignoreAborts();
    const { controller } = this;
    flush();
    this.caller.go.cancel(this.id);
    // The frame's promises will never settle.
    if (controller) this.settle(controller, null);
    // Its job may still be running: a function of another frame, or a tab's in tabonce/testing.
    queueMicrotask(() => controller?.abort());
  }

  private keep(bytes: Uint8Array): boolean {
    const decoded = decode(this.caller.client.realm, bytes);
    if (decoded) this.stored = () => decoded.value;
    return decoded !== undefined;
  }

  /** Asks the user whether the stored value is valid. Any bytes stand for yes. */
  private async ask(at: number): Promise<void> {
    const { valid } = this.order;
    try {
      this.caller.go.settle(this.id, undefined, (await valid?.(this.stored(), { at })) ? encode("") : undefined);
    } catch (error) {
      this.result = error;
      this.caller.go.settle(this.id, describe(error), undefined);
    }
  }

  /** The number is a fencing token for ifFree and lead, and otherwise counts attempts. */
  private begin(number: number, idempotencyKey: string, hasPrevious: boolean): void {
    const controller = new this.caller.client.realm.AbortController();
    const { signal } = controller;
    const { scope, helper } = this.order;
    let argument: object = { signal };
    if (scope === "devices") argument = { signal, token: number };
    else if (helper === "once" || helper === "drain") argument = { signal, attempt: number, idempotencyKey };
    else if (this.stores()) argument = withPrevious(signal, hasPrevious ? this.stored : nothing);
    if (helper === "refresh") Object.assign(argument, { idempotencyKey });
    this.controller = controller;
    callOfSignal.set(signal, this.id);
    queueMicrotask(() => this.run(controller, argument));
  }

  private async run(controller: AbortController, argument: object): Promise<void> {
    const { signal } = controller;
    const { job, helper } = this.order;
    try {
      if (signal.aborted) throw signal.reason;
      if (helper === "serve") await serveTerm(this.caller, this.order, this.id, signal);
      this.result = await (helper === "drain" ? job(this.stored(), argument) : job(argument));
      // A poll or a drain is never done, nor is a leader that returns because it was told to.
      this.ran = helper === "lead" ? !signal.aborted : !runsUntilStopped(helper);
      this.settle(controller, undefined, this.stores() ? this.store(this.result) : undefined);
    } catch (error) {
      this.result = error;
      this.settle(controller, signal.aborted && error === signal.reason ? null : describe(error));
    }
  }

  private store(value: unknown): Uint8Array {
    let text = "";
    try {
      text = stringify(value);
    } catch (cause) {
      const message = `The job ran, but its value cannot be stored: ${describe(cause).replace("TypeError: ", "")}`;
      const error = new this.caller.client.realm.TypeError(message);
      // A poll keeps the old value. Any other job is recorded with none, or the next tab would repeat it.
      if (this.order.helper === "poll") throw error;
      this.unstorable = error;
    }
    this.stored = parseLater(this.caller.client.realm, text);
    return encode(text);
  }

  private settle(controller: AbortController, thrown: string | null | undefined, value?: Uint8Array): void {
    if (this.controller !== controller) return;
    this.controller = undefined;
    callOfSignal.delete(controller.signal);
    this.caller.go.settle(this.id, thrown, value);
  }

  private stop(why: Failure): void {
    const { controller } = this;
    if (controller) queueMicrotask(() => controller.abort(this.reason(why)));
  }

  private close(): void {
    this.ignoreAborts();
    this.caller.close(this.id);
  }

  private stores(): boolean {
    return ["once", "refresh", "poll"].includes(this.order.helper);
  }

  private reason(failure: Failure): unknown {
    if (failure.name === "thrown") return this.result;
    if (failure.name === "signal") return reasonOf(this.order.signal);
    return this.withOutcome(this.caller.error(failure));
  }

  private withOutcome(error: Error): Error {
    return Object.assign(error, this.ran ? { ran: true, value: this.result } : { ran: false });
  }

  private answer(ran: boolean, at: number | undefined, stale: boolean): unknown {
    switch (this.order.helper) {
      case "backend":
        return this.stored();
      case "ifFree":
        return ran ? { ran, value: this.result } : { ran };
      case "get":
        return at === undefined ? at : { value: this.stored(), at };
      case "once":
        return { ran, value: this.stored(), at };
      case "refresh":
        return at === undefined ? { ran, stale } : { ran, value: this.stored(), at, stale };
      default:
        return undefined;
    }
  }
}

const nothing = (): undefined => undefined;

function withPrevious(signal: AbortSignal, read: () => unknown): object {
  return {
    signal,
    get previous() {
      return read();
    },
    set previous(value) {
      read = () => value;
    },
  };
}
