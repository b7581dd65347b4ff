// The line to the Go library in ../../../wasm. Each call has a number, under which Go answers.

import { type Letter, unpack } from "./mail";

export enum Flag {
  Shared = 1,
  IfAvailable = 2,
  Steal = 4,
}

export enum LockNews {
  Granted,
  Busy,
  Ended,
  Released,
}

export enum JobNews {
  Value,
  Run,
  Stop,
  Event,
  Done,
  Failed,
  Ask,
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
  settle(id: number, thrown: string | null | undefined, value: Uint8Array | undefined): void;
  cancel(id: number): void;
  connect(sender: number): void;
  post(sender: number, name: string, letters: Uint8Array): void;
}

/** One end of a call. Go is on the stack during hear, which must run none of the user's code. */
export interface Call {
  hear(...news: never[]): unknown;
  /** Is hear for a letter. */
  read?(letter: Letter<Uint8Array>): void;
  /** Go has exited. */
  fail(failure: Failure): void;
  /** The frame that made the call is gone. */
  abandon(): void;
}

export const exited: Failure = {
  name: "ExitError",
  message: "tabonce's Go program has exited, and its locks are free.",
};

export class Bridge {
  /** Complete once Go has started. Letters come under the number 0. */
  readonly go = {
    tell: (id: number, ...news: never[]) =>
      id ? this.calls.get(id)?.hear(...news) : unpack(news[0], (letter) => this.calls.get(letter.id)?.read?.(letter)),
  } as unknown as Exports;

  private readonly calls = new Map<number, Call>();
  private lastId = 0;

  open(call: Call): number {
    this.calls.set(++this.lastId, call);
    return this.lastId;
  }

  close(id: number): void {
    this.calls.delete(id);
  }

  failAll(): void {
    for (const call of [...this.calls.values()]) call.fail(exited);
    this.calls.clear();
  }
}
