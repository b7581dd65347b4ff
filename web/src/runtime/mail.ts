// Calls, messages and items come in bursts, and a crossing between JavaScript and Go
// costs more than each. So they cross packed together, as letters. wasm/mail.go is the other end.

import type { Caller } from "./caller";

/** What each kind of letter carries, besides the id of the call that it is for. */
export enum Kind {
  /** The method as text, and its arguments. The number is `retry` to Go, and the request's from Go. */
  Call,
  /** When it began, and the item. */
  Enqueue,
  /** The id to send a term's calls to. */
  Accept,
  /** The message. To Go, also the id to tell of a refusal. */
  Message,
  /** The value. To Go, also the request's number. */
  Result,
  /** As Result, with the name and the message of a method's error. */
  Thrown,
  /** The name and the message of a DOMException. */
  Failed,
  /** The tab, if there is one, and whether it is this one. */
  Leader,
}

export interface Letter<Data> {
  kind: Kind;
  id: number;
  number: number;
  text: string;
  data: Data;
}

const head = 24;
/** Past this size letters leave at once. So Go refuses a message that is too big before `send` returns. */
const fullSize = 1 << 20;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const senders = new WeakMap<Caller, number>();
let lastSender = 0;

let outgoing: { caller: Caller; name: string; letters: Letter<string>[]; size: number } | undefined;

/** Introduces a caller to Go. That must happen within one of its calls, for tabonce/testing to know its tab. */
export function connect(caller: Caller): void {
  if (senders.has(caller)) return;
  senders.set(caller, ++lastSender);
  caller.go.connect(lastSender);
}

/** Sends a letter about a service or an outbox, by the end of this microtask. */
export function send(caller: Caller, name: string, kind: Kind, id: number, number: number, data = "", text = ""): void {
  if (outgoing?.caller !== caller || outgoing.name !== name) {
    flush();
    connect(caller);
    outgoing = { caller, name, letters: [], size: 0 };
    queueMicrotask(flush);
  }
  outgoing.letters.push({ kind, id, number, text, data });
  outgoing.size += head + 3 * (text.length + data.length); // the most that UTF-8 can take
  if (outgoing.size > fullSize) flush();
}

/** Comes before any call of Go that must not overtake the letters. */
export function flush(): void {
  if (!outgoing) return;
  const { caller, name, letters, size } = outgoing;
  outgoing = undefined;
  const packed = size > scratch.length ? new Uint8Array(size) : scratch;
  const view = new DataView(packed.buffer);
  let end = 0;
  const write = (text: string) => {
    const written = text ? encoder.encodeInto(text, packed.subarray(end)).written : 0;
    end += written;
    return written;
  };
  for (const { kind, id, number, text, data } of letters) {
    const at = end;
    end += head;
    view.setUint32(at, kind, true);
    view.setUint32(at + 4, id, true);
    view.setFloat64(at + 8, number, true);
    view.setUint32(at + 16, write(text), true);
    view.setUint32(at + 20, write(data), true);
  }
  caller.go.post(senders.get(caller) ?? 0, name, packed.subarray(0, end));
}

const scratch = new Uint8Array(4096);

export function unpack(packed: Uint8Array, take: (letter: Letter<Uint8Array>) => void): void {
  const view = new DataView(packed.buffer);
  for (let at = 0, end = 0; at < packed.length; at = end) {
    const textEnd = at + head + view.getUint32(at + 16, true);
    end = textEnd + view.getUint32(at + 20, true);
    take({
      kind: view.getUint32(at, true),
      id: view.getUint32(at + 4, true),
      number: view.getFloat64(at + 8, true),
      text: textEnd > at + head ? textOf(packed.subarray(at + head, textEnd)) : "",
      data: packed.subarray(textEnd, end),
    });
  }
}

export const textOf = (bytes: Uint8Array): string => decoder.decode(bytes);
