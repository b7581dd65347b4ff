// The build substitutes these for globals that Node lacks, or that behave differently there.

export const navigator = {};
export const document = undefined;
export class WebSocket {}

const { setImmediate } = globalThis as unknown as { setImmediate(task: () => void): void };

/** Node's own would keep the process alive for good. */
export class MessageChannel {
  readonly port1 = { onmessage(_: { data: unknown }) {} };
  readonly port2 = { postMessage: (data: unknown) => setImmediate(() => this.port1.onmessage({ data })) };
}

/** Under jsdom, the global one's result is no instance of the global Uint8Array. */
export class TextEncoder extends globalThis.TextEncoder {
  override encode(text: string): Uint8Array<ArrayBuffer> {
    return new Uint8Array(super.encode(text));
  }
}

/**
 * Go leaves its last timer set when it no longer needs it, and Node would wait for that.
 * While a tab has a call under way, a short timer of the runtime's keeps the process alive.
 */
export function setTimeout(task: () => void, delay: number): number {
  const timer = globalThis.setTimeout(task, delay);
  if (delay > 1000) (timer as { unref?(): void }).unref?.();
  return timer;
}
