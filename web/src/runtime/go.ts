// Runs a Go program without touching the page's globals, and cleans up after it.

import defineGo from "wasm_exec";
import type { Program } from "../api";
import { Resources } from "./resources";

/** The class Go of wasm_exec.js, with the two private members that are needed to clean up after an exit. */
export interface Go {
  importObject: WebAssembly.Imports;
  exit(code: number): void;
  run(instance: WebAssembly.Instance): Promise<void>;
  _resume(): void;
  _scheduledTimeouts: Map<number, number>;
}

/** All that syscall/js does to JavaScript objects goes through this. */
export interface Access extends Pick<typeof Reflect, "set" | "apply" | "deleteProperty"> {
  get(target: object, key: string): unknown;
  construct(type: new () => object, args: unknown[]): object;
}

/** Makes the JavaScript side of a program. It may add to `own`, the globals that only this program sees. */
export type Glue = (access: Access, own: Map<string, unknown>) => Go;

export const standardGo: Glue = (access, own) => {
  const scope: Record<string, unknown> = { crypto, performance, TextEncoder, TextDecoder };
  defineGo(scope, access, globalThis);
  for (const key of ["fs", "process", "path"]) own.set(key, scope[key]);
  return new (scope.Go as new () => Go)();
};

/** What Go itself exits with after a panic. */
const crashed = 2;

/**
 * Starts the program, and resolves when its main function first waits. Only this
 * program sees `extras` on js.Global(). When it exits, onExit is called before any other code runs.
 */
export async function run(
  glue: Glue,
  module: WebAssembly.Module,
  extras: object = {},
  onExit?: () => void,
): Promise<Program & { memory: WebAssembly.Memory }> {
  const resources = new Resources();
  const own = new Map<string, unknown>(Object.entries(extras));
  const access: Access = {
    get: (target, key) => (target === globalThis && own.has(key) ? own.get(key) : resources.read(target, key)),
    construct: (type, args) => resources.track(Reflect.construct(type, args)),
    set: Reflect.set,
    apply: Reflect.apply,
    deleteProperty: Reflect.deleteProperty,
  };
  const go = glue(access, own);
  const instance = await WebAssembly.instantiate(module, go.importObject);

  let running = true;
  const exited = new Promise<number>((resolve) => {
    go.exit = (code) => {
      running = false;
      for (const timer of go._scheduledTimeouts.values()) clearTimeout(timer);
      go._scheduledTimeouts.clear();
      resources.free();
      onExit?.();
      resolve(code);
    };
  });
  // An exception that unwinds Go's stack leaves the program as dead as a panic does.
  const crash = (error: unknown) => {
    if (!running) return;
    console.error(error);
    go.exit(crashed);
  };
  // Listeners outlive the program, and would throw at each event.
  const resume = go._resume;
  go._resume = () => {
    try {
      if (running) resume.call(go);
    } catch (error) {
      crash(error);
    }
  };
  go.run(instance).catch(crash);
  return { exited, memory: instance.exports.mem as WebAssembly.Memory };
}
