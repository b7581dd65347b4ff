import type { Client, Library, Session, Settings } from "../contract";
import { Bridge } from "./bridge";
import { Caller } from "./caller";
import { subscribe } from "./feeds";
import { run } from "./go";
import { call } from "./jobs";
import { Locks } from "./locks";

/** Starts the Go library. If it ever exits, onExit is called and pending calls reject. */
export async function start(module: WebAssembly.Module, settings: Settings, onExit: () => void): Promise<Library> {
  const bridge = new Bridge();
  const locks = new Locks();
  let running = true;
  await run(module, { tabonceBridge: Object.assign(bridge.go, settings) }, () => {
    running = false;
    onExit();
    locks.close();
    bridge.failAll();
  });
  if (!running || !bridge.go.enqueue) throw new Error("the program did not start");

  const sessions = new WeakMap<Client, Session>();
  return (client) => {
    const session = sessions.get(client) ?? open(new Caller(client, bridge), locks);
    sessions.set(client, session);
    return session;
  };
}

function open(caller: Caller, locks: Locks): Session {
  return {
    request: (...args) => locks.request(caller, ...args),
    query: (scope) => locks.query(caller, scope),
    call: (order) => call(caller, order),
    subscribe: (...args) => subscribe(caller, ...args),
  };
}
