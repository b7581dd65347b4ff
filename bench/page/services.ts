// What the driver asks of a tab that serves, calls or listens.

import { Tab } from "tab-election";
import { meanTime, now } from "./clock";
import { loadTabonce } from "./contenders";
import { listOf } from "./jobs";

export type Library = keyof typeof libraries;

interface Service {
  /** Queues to lead, and calls `onLead` when this tab does. */
  serve(onLead: (publish: (message: unknown) => void) => void): void;
  call(argument: unknown): Promise<unknown>;
  subscribe(listener: (message: unknown) => void): void;
}

const methods = { count: (list: unknown[]) => list.length };

const libraries = {
  async tabonce(name: string): Promise<Service> {
    const api = await loadTabonce();
    await api.backend();
    return {
      serve: (onLead) =>
        api.serve(name, ({ publish }) => {
          onLead(publish);
          return methods;
        }),
      call: (argument) => api.call(name, "count", [argument]),
      subscribe: (listener) => api.subscribe(name, listener),
    };
  },
  async "tab-election"(name: string): Promise<Service> {
    const tab = new Tab(name);
    return {
      serve: (onLead) =>
        tab.waitForLeadership(() => {
          onLead((message) => tab.send(message));
          return methods;
        }),
      call: (argument) => tab.call("count", argument),
      subscribe: (listener) => tab.addEventListener("message", (event) => listener(event.data)),
    };
  },
};

let service: Service;
let publish: (message: unknown) => void;
/** A subscriber says on this that a burst has arrived. It is the same for both libraries. */
let receipts: BroadcastChannel;
let greeted: Promise<number>;

export async function join(library: Library, name: string): Promise<void> {
  service = await libraries[library](name);
  receipts = new BroadcastChannel(`receipts of ${name}`);
}

export function serve(): void {
  service.serve((own) => {
    publish = own;
    publish("hello");
  });
}

export function listen(): void {
  greeted = new Promise((resolve) =>
    service.subscribe((message) => {
      if (message === "hello") resolve(now());
      else if ((message as { last: boolean }).last) receipts.postMessage(0);
    }),
  );
}

export const callOnce = () => service.call([]);

/** When this tab first heard from a new leader. */
export const greetingTime = () => greeted;

/** Gives the mean time of a burst of calls, until all are answered. */
export function timeCalls(bytes: number, burst: number, span: number): Promise<number> {
  const list = listOf(bytes);
  return meanTime(span, async () => {
    const counts = await Promise.all(Array.from({ length: burst }, () => service.call(list)));
    if (counts.some((count) => count !== list.length)) throw new Error("a wrong answer");
  });
}

/** Gives the mean time of a burst of messages, until the subscriber's receipt. */
export function timeMessages(bytes: number, burst: number, span: number): Promise<number> {
  const list = listOf(bytes);
  return meanTime(span, () => {
    for (let i = 1; i <= burst; i++) publish({ list, last: i === burst });
    return new Promise((resolve) => receipts.addEventListener("message", resolve, { once: true }));
  });
}
