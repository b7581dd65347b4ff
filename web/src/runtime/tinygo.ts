// The JavaScript side of a program that tools/tinygo compiled. It takes the place of Go's wasm_exec.js.

import type { Access, Glue, Go } from "./go";
import { Memory } from "./memory";

interface Exports {
  mem: WebAssembly.Memory;
  _start(): void;
  resume(): void;
  attempt(fn: number): void;
}

type Callable = (...args: unknown[]) => unknown;

/** A longer delay would overflow, and fire at once. */
const longestDelay = 2 ** 31 - 1;

export const tinyGo: Glue = (access) => new TinyGo(access);

/** Go uses `thrown` and the members whose names begin with an underscore. */
class TinyGo implements Go {
  readonly importObject: WebAssembly.Imports;
  readonly _scheduledTimeouts = new Map<number, number>();
  _pendingEvent: object | null = null;
  thrown: unknown;
  exit: (code: number) => void = () => {};

  private exports!: Exports;
  private readonly memory = new Memory(this, () => this.exports.mem.buffer);
  private readonly printed: number[] = [];

  constructor(access: Access) {
    this.importObject = { gojs: { ...this.runtime(), ...syscalls(this.memory, access) } };
  }

  async run(instance: WebAssembly.Instance): Promise<void> {
    this.exports = instance.exports as unknown as Exports;
    this.exports._start();
  }

  _resume(): void {
    this.exports.resume();
  }

  _makeFuncWrapper(id: number): Callable {
    const go = this;
    return function (this: unknown, ...args: unknown[]) {
      const event = { id, this: this, args, result: undefined };
      go._pendingEvent = event;
      go._resume();
      return event.result;
    };
  }

  private runtime(): WebAssembly.ModuleImports {
    return {
      // biome-ignore lint/complexity/useDateNow: as wasm_exec.js reads it, so that one fake clock moves both builds
      "runtime.wallClock": () => new Date().getTime(),
      "runtime.monotonicClock": () => performance.now(),
      "runtime.wakeAfter": (delay: number) => this.wakeAfter(Math.min(Math.ceil(delay), longestDelay)),
      "runtime.random": () => crypto.getRandomValues(new Int32Array(1))[0],
      "runtime.printByte": (byte: number) => {
        if (byte !== 10) this.printed.push(byte);
        else console.log(new TextDecoder().decode(new Uint8Array(this.printed.splice(0))));
      },
      "runtime.try": (fn: number) => {
        try {
          this.exports.attempt(fn);
          return true;
        } catch (error) {
          this.thrown = error;
          return false;
        }
      },
    };
  }

  /** Go asks for a timer after every event. Only the earliest is kept, since Go asks again when that fires. */
  private wakeAfter(delay: number): void {
    const timers = this._scheduledTimeouts;
    const due = performance.now() + delay;
    for (const [earlier, timer] of timers) {
      if (earlier <= due + 1) return;
      clearTimeout(timer);
    }
    const wake = () => {
      timers.clear();
      this._resume();
    };
    timers.clear();
    timers.set(due, setTimeout(wake, delay));
  }
}

/** The imports of package syscall/js. A function with two results writes them at `out`. */
function syscalls(memory: Memory, access: Access): WebAssembly.ModuleImports {
  const object = (ref: bigint) => memory.value(ref) as Callable & (new () => object);
  const call = (out: number, act: () => unknown) => {
    try {
      memory.setResult(out, act(), 1);
    } catch (error) {
      memory.setResult(out, error, 0);
    }
  };
  const copy = (out: number, to: unknown, from: unknown) => {
    const ok = to instanceof Uint8Array && from instanceof Uint8Array;
    if (ok) to.set(from.length > to.length ? from.subarray(0, to.length) : from);
    memory.setPair(out, ok ? Math.min(to.length, from.length) : 0, +ok);
  };
  const encoder = new TextEncoder();

  const functions = {
    finalizeRef: (ref: bigint) => memory.release(ref),
    stringVal: (text: number, size: number) => memory.ref(memory.text(text, size)),
    valueGet: (ref: bigint, key: number, size: number) => memory.ref(access.get(object(ref), memory.text(key, size))),
    valueSet: (ref: bigint, key: number, size: number, value: bigint) =>
      access.set(object(ref), memory.text(key, size), memory.value(value)),
    valueDelete: (ref: bigint, key: number, size: number) => access.deleteProperty(object(ref), memory.text(key, size)),
    valueIndex: (ref: bigint, index: number) => memory.ref(Reflect.get(object(ref), index)),
    valueSetIndex: (ref: bigint, index: number, value: bigint) => access.set(object(ref), index, memory.value(value)),
    valueLength: (ref: bigint) => object(ref).length,
    valueInstanceOf: (ref: bigint, type: bigint) => object(ref) instanceof object(type),
    valueCall: (out: number, ref: bigint, key: number, size: number, args: number, count: number) =>
      call(out, () => {
        const method = access.get(object(ref), memory.text(key, size)) as Callable;
        return access.apply(method, object(ref), memory.values(args, count));
      }),
    valueInvoke: (out: number, ref: bigint, args: number, count: number) =>
      call(out, () => access.apply(object(ref), undefined, memory.values(args, count))),
    valueNew: (out: number, ref: bigint, args: number, count: number) =>
      call(out, () => access.construct(object(ref), memory.values(args, count))),
    valuePrepareString(out: number, ref: bigint) {
      const bytes = encoder.encode(String(memory.value(ref)));
      memory.setResult(out, bytes, bytes.length);
    },
    valueLoadString: (ref: bigint, to: number, size: number) =>
      memory.slice(to, size).set(memory.value(ref) as Uint8Array),
    copyBytesToGo: (out: number, to: number, size: number, _capacity: number, from: bigint) =>
      copy(out, memory.slice(to, size), memory.value(from)),
    copyBytesToJS: (out: number, to: bigint, from: number, size: number) =>
      copy(out, memory.value(to), memory.slice(from, size)),
  };
  return Object.fromEntries(Object.entries(functions).map(([name, fn]) => [`syscall/js.${name}`, fn]));
}
