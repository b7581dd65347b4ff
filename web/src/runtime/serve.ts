// One term of serve(): it calls the user's methods, and passes on what the user publishes.

import type { Order } from "../contract";
import { onAbort } from "../loader/abort";
import type { Failure } from "./bridge";
import type { Caller } from "./caller";
import { decode, describe, stringify } from "./json";
import { flush, Kind, type Letter, send } from "./mail";

type Methods = Record<string, unknown>;

/** Runs until `leading` aborts or the user's function throws. `id` is that of the call of serve. */
export async function serveTerm(caller: Caller, order: Order, id: number, leading: AbortSignal): Promise<never> {
  const { realm } = caller.client;
  // A signal of its own, which also aborts when the user's function fails.
  const term = new realm.AbortController();
  const { signal } = term;
  const ended = new Promise<void>((resolve) => onAbort(signal, resolve));
  onAbort(leading, () => term.abort(leading.reason));
  const tellGo = (kind: Kind, number: number, data?: string, text?: string) =>
    signal.aborted || send(caller, order.key, kind, id, number, data, text);

  let methods: Methods;
  let refusal: Failure | undefined;
  const termId = caller.open({
    hear(_: never, failure: Failure) {
      refusal = failure;
    },
    read: (letter) => queueMicrotask(() => signal.aborted || answer(letter)),
    fail() {},
    abandon() {},
  });

  function publish(message: unknown): void {
    tellGo(Kind.Message, termId, stringify(message));
    const failure = refusal;
    refusal = undefined;
    if (failure) throw caller.error(failure);
  }

  async function answer({ number, text: name, data }: Letter<Uint8Array>): Promise<void> {
    try {
      const args = data.length > 0 ? decode(realm, data)?.value : [];
      if (!Array.isArray(args)) throw caller.client.error("DataError", "the arguments are not a JSON array");
      const method = methodOf(methods, name);
      if (!method) throw caller.client.error("NotSupportedError", `the service has no method "${name}"`);
      tellGo(Kind.Result, number, stringify(await method.apply(methods, args)));
    } catch (error) {
      const { name, message } = Object(error) as Partial<Error>;
      const text = typeof message === "string" ? message : describe(error);
      tellGo(Kind.Thrown, number, text, typeof name === "string" ? name : "Error");
    }
  }

  try {
    methods = Object(await order.job({ signal, publish }));
    tellGo(Kind.Accept, termId);
    await ended;
    throw signal.reason;
  } catch (error) {
    flush();
    term.abort(error);
    throw error;
  } finally {
    caller.close(termId);
  }
}

/** Takes a class's methods too, but not those that every object has. */
function methodOf(methods: Methods, name: string): ((...args: unknown[]) => unknown) | undefined {
  const { prototype } = Object;
  const inherited = name in prototype && !prototype.hasOwnProperty.call(methods, name);
  return inherited || typeof methods[name] !== "function" ? undefined : (methods[name] as () => unknown);
}
