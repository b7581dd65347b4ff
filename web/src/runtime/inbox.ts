// Writes arguments straight into Go's memory, just before the call that takes them. That saves copying them,
// and Go's crossing back to JavaScript for each. wasm/inbox.go is the other end.

import type { Exports } from "./bridge";

/** A number is written as 8 bytes, and text as its size and then UTF-8. */
export type Field = number | string | Uint8Array;

const encoder = new TextEncoder();

export class Inbox {
  constructor(
    private readonly go: Exports,
    private readonly memory: () => ArrayBuffer,
  ) {}

  /** Returns the size, which the call must pass on. */
  write(fields: Field[]): number {
    // The size of text in UTF-8 is known only once it is written. Most text is nearly all ASCII.
    const guess = fields.reduce<number>((size, field) => size + 8 + (typeof field === "number" ? 0 : field.length), 0);
    const size = this.fill(fields, guess + (guess >>> 3));
    return size ?? this.write(fields.map((field) => (typeof field === "string" ? encoder.encode(field) : field)));
  }

  /** Returns undefined if the fields turn out not to fit. */
  private fill(fields: Field[], wanted: number): number | undefined {
    const { go } = this;
    const room = Math.max(wanted, go.inboxSize);
    const address = room > go.inboxSize ? go.reserve(room) : go.inboxAddress;
    const bytes = new Uint8Array(this.memory(), address, room);
    const numbers = new DataView(bytes.buffer, address, room);
    let end = 0;
    for (const field of fields) {
      if (end + 8 > room) return undefined;
      let size = 0;
      if (typeof field === "object") {
        bytes.set(field, end + 8);
        size = field.length;
      } else if (typeof field === "string" && field) {
        const { read, written } = encoder.encodeInto(field, bytes.subarray(end + 8));
        if (read < field.length) return undefined;
        size = written;
      }
      numbers.setFloat64(end, typeof field === "number" ? field : size, true);
      end += 8 + size;
    }
    return end;
  }
}
