// Calls, messages and outbox items come in bursts, and crossing between JavaScript and Go costs more than
// handling one. So each is a packet, and packets cross in batches. wasm/batch.go is the other end.

import type { Field } from "./inbox";
import type { Port } from "./port";

/** What each kind of packet carries, besides the id of its receiver. */
export enum PacketKind {
  /** The method as text, and its arguments. The number is `retry` on the way to Go, and the call's number from Go. */
  Call,
  /** When it began, and the item. */
  Enqueue,
  /** The id to send a term's calls to. */
  Accept,
  /** The message. On the way to Go, also the id to notify if Go refuses it. */
  Message,
  /** The value. On the way to Go, also the call's number. */
  Result,
  /** As Result, with the name and the message of a method's error. */
  Thrown,
  /** The name and the message of a DOMException. */
  Failed,
  /** The tab, if there is one, and whether it is this one. */
  Leader,
}

export interface Packet {
  kind: PacketKind;
  id: number;
  number: number;
  text: string;
  /** Part of Go's memory, so it must be read at once. */
  data: Uint8Array;
}

/** A batch with more characters than this leaves at once, so Go refuses an oversized message before `send` returns. */
const fullSize = 1 << 18;

const decoder = new TextDecoder();
const senders = new WeakMap<Port, number>();
let lastSender = 0;

let outgoing: { port: Port; name: string; fields: Field[]; size: number } | undefined;

/** Registers a port with Go. This must happen during a call of the API, or tabonce/testing cannot tell the tab. */
export function connect(port: Port): void {
  if (senders.has(port)) return;
  senders.set(port, ++lastSender);
  port.go.connect(lastSender);
}

/** Sends a packet about a service or an outbox, by the end of this microtask. */
export function send(
  port: Port,
  name: string,
  kind: PacketKind,
  id: number,
  number: number,
  data = "",
  text = "",
): void {
  if (outgoing?.port !== port || outgoing.name !== name) {
    flush();
    connect(port);
    outgoing = { port, name, fields: [], size: 0 };
    queueMicrotask(flush);
  }
  outgoing.fields.push(kind, id, number, text, data);
  outgoing.size += text.length + data.length;
  if (outgoing.size > fullSize) flush();
}

/** Sends the batch now. Call it before any call of Go that must not overtake the packets. */
export function flush(): void {
  if (!outgoing) return;
  const { port, name, fields } = outgoing;
  outgoing = undefined;
  port.go.post(senders.get(port) ?? 0, name, port.inbox.write(fields));
}

/** Reads a batch from Go, whose headers give the address and size of each packet's text and data. */
export function unpack({ buffer, byteOffset, length }: Uint8Array, receive: (packet: Packet) => void): void {
  const headers = new DataView(buffer, byteOffset, length);
  const word = (at: number) => headers.getUint32(at, true);
  const bytes = (at: number) => new Uint8Array(buffer, word(at), word(at + 4));
  for (let at = 0; at < length; at += 32) {
    receive({
      number: headers.getFloat64(at, true),
      kind: word(at + 8),
      id: word(at + 12),
      text: word(at + 20) > 0 ? textOf(bytes(at + 16)) : "",
      data: bytes(at + 24),
    });
  }
}

export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);
