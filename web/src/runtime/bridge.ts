// The interface to the Go library in ../../../wasm. Each request or operation has an id, under which Go
// reports.

import { type Packet, unpack } from "./batch";
import { Inbox } from "./inbox";

export enum Flag {
  Shared = 1,
  IfAvailable = 2,
  Steal = 4,
}

export enum LockUpdate {
  Granted,
  Busy,
  Ended,
  Released,
}

export enum JobUpdate {
  Value,
  Run,
  Stop,
  Event,
  Done,
  Failed,
  Validate,
}

/** How a run of the user's function ended. */
export enum RunEnd {
  Returned,
  Threw,
  /** It threw its signal's reason. */
  Aborted,
  /** It was not called, because its item is not JSON. */
  NotJson,
}

/** An error as Go reports it. */
export interface Failure {
  name: string;
  message: string;
}

/** What Go adds to the bridge object when it starts. A size is that of the fields just written to the Inbox. */
export interface Exports {
  enqueue(id: number, devices: boolean, name: string, flags: number, clientId: string | undefined): void;
  release(id: number): void;
  query(id: number, devices: boolean): void;
  start(id: number, key: string, size: number): void;
  finishRun(id: number, size: number): void;
  cancel(id: number): void;
  connect(sender: number): void;
  post(sender: number, name: string, size: number): void;
  reserve(size: number): number;
  inboxAddress: number;
  inboxSize: number;
}

/**
 * Gets Go's reports for one id. Go is on the stack meanwhile, so these must run none of the user's code. Bytes
 * are part of Go's memory, and valid only until the method returns.
 */
export interface Receiver {
  receive(...update: never[]): unknown;
  receivePacket?(packet: Packet): void;
  /** Go has exited. */
  fail(failure: Failure): void;
  /** The frame that started the request or operation is gone. */
  abandon(): void;
}

export const exited: Failure = {
  name: "ExitError",
  message: "tabonce's Go program has exited, and its locks are free.",
};

export class Bridge {
  /** Complete once Go has started. */
  readonly go = {
    notify: (id: number, ...update: never[]) => void this.receivers.get(id)?.receive(...update),
    notifyBytes: (id: number, update: never, address: number, size: number, ...details: never[]) => {
      const bytes = size < 0 ? undefined : new Uint8Array(this.memory.buffer, address, size);
      // Batches of packets come under the id 0.
      if (id) this.receivers.get(id)?.receive(update, bytes as never, ...details);
      else if (bytes) unpack(bytes, (packet) => this.receivers.get(packet.id)?.receivePacket?.(packet));
    },
  } as unknown as Exports;

  /** Set once Go has started. */
  memory!: WebAssembly.Memory;
  readonly inbox = new Inbox(this.go, () => this.memory.buffer);

  private readonly receivers = new Map<number, Receiver>();
  private lastId = 0;

  open(receiver: Receiver): number {
    this.receivers.set(++this.lastId, receiver);
    return this.lastId;
  }

  close(id: number): void {
    this.receivers.delete(id);
  }

  failAll(): void {
    for (const receiver of [...this.receivers.values()]) receiver.fail(exited);
    this.receivers.clear();
  }
}
