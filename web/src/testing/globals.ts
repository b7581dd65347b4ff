// The build gives the runtime these in place of the globals, which Node lacks or a test may have faked.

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
