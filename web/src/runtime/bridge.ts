// The interface to the Go library in ../../../wasm. Each request or operation has an id, under which Go
// reports.

import { type Packet, unpack } from "./batch";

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

/** The functions that Go adds to the bridge object when it starts. */
export interface Exports {
  enqueue(id: number, devices: boolean, name: string, flags: number, clientId: string | undefined): void;
  release(id: number): void;
  query(id: number, devices: boolean): void;
  start(id: number, devices: boolean, helper: string, name: string, options: object, parent: number): void;
  finishRun(id: number, end: RunEnd, valueOrError: Uint8Array | string | undefined): void;
  cancel(id: number): void;
  connect(sender: number): void;
  post(sender: number, name: string, packets: Uint8Array): void;
}

/** Gets Go's reports for one id. Go is on the stack meanwhile, so these must run none of the user's code. */
export interface Receiver {
  receive(...update: never[]): unknown;
  receivePacket?(packet: Packet<Uint8Array>): void;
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
  /** Complete once Go has started. Batches of packets come under the id 0. */
  readonly go = {
    notify: (id: number, ...update: never[]) =>
      id
        ? this.receivers.get(id)?.receive(...update)
        : unpack(update[0], (packet) => this.receivers.get(packet.id)?.receivePacket?.(packet)),
  } as unknown as Exports;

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
