// One term of serve(): it calls the user's methods, and passes on what the user publishes.

import type { Invocation } from "../contract";
import { onAbort } from "../loader/abort";
import { flush, PacketKind, send } from "./batch";
import type { Failure } from "./bridge";
import { decode, describe, stringify } from "./json";
import type { Port } from "./port";

type Methods = Record<string, unknown>;

/** Runs until `leading` aborts or the user's function throws. `id` is that of the serve operation. */
export async function serveTerm(port: Port, invocation: Invocation, id: number, leading: AbortSignal): Promise<never> {
  const { realm } = port.client;
  // A signal of its own, which also aborts when the user's function fails.
  const term = new realm.AbortController();
  const { signal } = term;
  const ended = new Promise<void>((resolve) => onAbort(signal, resolve));
  onAbort(leading, () => term.abort(leading.reason));
  const sendToGo = (kind: PacketKind, number: number, data?: string, text?: string) =>
    signal.aborted || send(port, invocation.key, kind, id, number, data, text);

  let methods: Methods;
  let refusal: Failure | undefined;
  const termId = port.open({
    receive(_: never, failure: Failure) {
      refusal = failure;
    },
    receivePacket({ number, text, data }) {
      const args = data.length > 0 ? decode(realm, data)?.value : [];
      queueMicrotask(() => signal.aborted || answer(number, text, args));
    },
    fail() {},
    abandon() {},
  });

  function publish(message: unknown): void {
    sendToGo(PacketKind.Message, termId, stringify(message));
    const failure = refusal;
    refusal = undefined;
    if (failure) throw port.error(failure);
  }

  async function answer(number: number, name: string, args: unknown): Promise<void> {
    try {
      if (!Array.isArray(args)) throw port.client.error("DataError", "the arguments are not a JSON array");
      const method = methodOf(methods, name);
      if (!method) throw port.client.error("NotSupportedError", `the service has no method "${name}"`);
      sendToGo(PacketKind.Result, number, stringify(await method.apply(methods, args)));
    } catch (error) {
      const { name, message } = Object(error) as Partial<Error>;
      const text = typeof message === "string" ? message : describe(error);
      sendToGo(PacketKind.Thrown, number, text, typeof name === "string" ? name : "Error");
    }
  }

  try {
    methods = Object(await invocation.job({ signal, publish }));
    sendToGo(PacketKind.Accept, termId);
    await ended;
    throw signal.reason;
  } catch (error) {
    flush();
    term.abort(error);
    throw error;
  } finally {
    port.close(termId);
  }
}

/** Finds inherited methods too, except those of Object.prototype. */
function methodOf(methods: Methods, name: string): ((...args: unknown[]) => unknown) | undefined {
  const { prototype } = Object;
  const inherited = name in prototype && !prototype.hasOwnProperty.call(methods, name);
  return inherited || typeof methods[name] !== "function" ? undefined : (methods[name] as () => unknown);
}
