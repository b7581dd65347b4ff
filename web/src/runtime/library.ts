import type { Client, Library, Session, Settings } from "../contract";
import { Bridge } from "./bridge";
import { run, standardGo } from "./go";
import { call } from "./jobs";
import { query, request } from "./locks";
import { Port } from "./port";
import { subscribe } from "./subscriptions";
import { tinyGo } from "./tinygo";

export const fits = (module: WebAssembly.Module): boolean =>
  WebAssembly.Module.customSections(module, WASM_MARK).length > 0;

/** Starts the Go library. If it ever exits, onExit is called and pending calls reject. */
export async function start(module: WebAssembly.Module, settings: Settings, onExit: () => void): Promise<Library> {
  if (!fits(module)) throw new Error("the WASM and the runtime are of different builds");
  const bridge = new Bridge();
  let running = true;
  const program = await run(
    SMALL ? tinyGo : standardGo,
    module,
    { tabonceBridge: Object.assign(bridge.go, settings) },
    () => {
      running = false;
      onExit();
      bridge.failAll();
    },
  );
  bridge.memory = program.memory;
  if (!running || !bridge.go.enqueue) throw new Error("the program did not start");

  const sessions = new WeakMap<Client, Session>();
  return (client) => {
    const session = sessions.get(client) ?? open(new Port(client, bridge));
    sessions.set(client, session);
    return session;
  };
}

function open(port: Port): Session {
  return {
    request: (...args) => request(port, ...args),
    query: (scope) => query(port, scope),
    call: (invocation) => call(port, invocation),
    subscribe: (...args) => subscribe(port, ...args),
  };
}
