// Calls, messages and outbox items come in bursts, and crossing between JavaScript and Go costs more than
// handling one. So each is a packet, and packets cross in batches. wasm/batch.go is the other end.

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

export interface Packet<Data> {
  kind: PacketKind;
  id: number;
  number: number;
  text: string;
  data: Data;
}

const headerSize = 24;
/** A batch that passes this size leaves at once, so Go refuses an oversized message before `send` returns. */
const fullSize = 1 << 20;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const senders = new WeakMap<Port, number>();
let lastSender = 0;

let outgoing: { port: Port; name: string; packets: Packet<string>[]; size: number } | undefined;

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
    outgoing = { port, name, packets: [], size: 0 };
    queueMicrotask(flush);
  }
  outgoing.packets.push({ kind, id, number, text, data });
  outgoing.size += headerSize + 3 * (text.length + data.length); // the most that UTF-8 can receive
  if (outgoing.size > fullSize) flush();
}

/** Sends the batch now. Call it before any call of Go that must not overtake the packets. */
export function flush(): void {
  if (!outgoing) return;
  const { port, name, packets, size } = outgoing;
  outgoing = undefined;
  const batch = size > scratch.length ? new Uint8Array(size) : scratch;
  const view = new DataView(batch.buffer);
  let end = 0;
  const write = (text: string) => {
    const written = text ? encoder.encodeInto(text, batch.subarray(end)).written : 0;
    end += written;
    return written;
  };
  for (const { kind, id, number, text, data } of packets) {
    const at = end;
    end += headerSize;
    view.setUint32(at, kind, true);
    view.setUint32(at + 4, id, true);
    view.setFloat64(at + 8, number, true);
    view.setUint32(at + 16, write(text), true);
    view.setUint32(at + 20, write(data), true);
  }
  port.go.post(senders.get(port) ?? 0, name, batch.subarray(0, end));
}

const scratch = new Uint8Array(4096);

export function unpack(batch: Uint8Array, receive: (packet: Packet<Uint8Array>) => void): void {
  const view = new DataView(batch.buffer);
  for (let at = 0, end = 0; at < batch.length; at = end) {
    const textEnd = at + headerSize + view.getUint32(at + 16, true);
    end = textEnd + view.getUint32(at + 20, true);
    receive({
      kind: view.getUint32(at, true),
      id: view.getUint32(at + 4, true),
      number: view.getFloat64(at + 8, true),
      text: textEnd > at + headerSize ? textOf(batch.subarray(at + headerSize, textEnd)) : "",
      data: batch.subarray(textEnd, end),
    });
  }
}

export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);
