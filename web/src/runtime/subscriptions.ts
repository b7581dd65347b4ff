// watch(), onEvent(), subscribe() and onLeader(). A listener can neither delay a job nor make it fail.

import type { Subscription } from "../contract";
import { PacketKind } from "./batch";
import { type Failure, JobUpdate } from "./bridge";
import { decode } from "./json";
import type { Port } from "./port";
import { startInGo } from "./start";
import { inTask } from "./tasks";

export function subscribe(
  port: Port,
  kind: Subscription,
  key: string,
  listener: (...args: never[]) => void,
  onError: (error: Error) => void,
): () => void {
  const deliver = listener as (...args: unknown[]) => void;
  let stopped = false;
  const stop = () => {
    if (stopped) return;
    stopped = true;
    port.close(id);
    port.go.cancel(id);
  };
  const fail = (failure: Failure) => {
    if (stopped) return;
    stop();
    const report = failure.name === "NotSupportedError" ? console.error : onError; // retrying cannot fix a bad key
    report(port.error(failure));
  };
  // A listener runs outside Go, so the browser reports what it throws as an uncaught exception.
  const later = (act: () => void, schedule = inTask) => schedule(() => stopped || !port.client.active() || act());

  const id = port.open({
    receive(update: JobUpdate, detail: Uint8Array & Failure, at: number) {
      if (update === JobUpdate.Failed) later(() => fail(detail));
      if (update === JobUpdate.Event) later(() => deliver(detail));
      if (update !== JobUpdate.Value) return;
      const stored = detail ? decode(port.client.realm, detail) : { value: undefined };
      if (stored) later(() => deliver(stored.value, { at }));
    },
    // These use microtasks. A task for each would be slow, and a method's result could overtake what it has
    // published.
    receivePacket({ kind, number, text: tab, data }) {
      const decoded =
        kind === PacketKind.Leader
          ? { value: tab ? { tab, local: number > 0 } : undefined }
          : decode(port.client.realm, data);
      if (decoded) later(() => deliver(decoded.value), queueMicrotask);
      else console.error(port.client.error("DataError", `A message of "${key}" is not JSON.`));
    },
    fail: (failure) => queueMicrotask(() => fail(failure)),
    abandon: stop,
  });
  startInGo(port, id, { helper: kind, key, options: {} });
  return stop;
}
