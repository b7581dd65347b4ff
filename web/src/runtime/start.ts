import type { Invocation } from "../contract";
import { flush } from "./batch";
import type { Port } from "./port";

type Start = Pick<Invocation, "key" | "options"> & Partial<Omit<Invocation, "helper">> & { helper: string };

/** Has Go begin an operation. `parent` is the one whose job started it. wasm/invocation.go reads these fields. */
export function startInGo(port: Port, id: number, invocation: Start, parent = 0): void {
  const { helper, key, scope, options, valid, began = Date.now(), json = "" } = invocation;
  const { waitTimeout, runTimeout, retention, takeoverAfter, every, maxAge, ifAvailable } = options;
  const durations = [waitTimeout, runTimeout, retention, takeoverAfter, every, maxAge];
  const numbers = [scope === "devices", parent, began, ...durations, ifAvailable, maxAge !== undefined, !!valid];
  flush();
  port.go.start(id, key, port.inbox.write([helper, ...numbers.map((number) => Number(number ?? 0)), json]));
}
