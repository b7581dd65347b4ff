import type { Config, Tabonce } from "../api";
import { inBrowser } from "./client";
import { type Included, inServiceWorker } from "./download";
import { helper, subscribe } from "./helpers";
import { configure, hostKey, locate, offerHost, prefetch, run } from "./library";
import { key } from "./options";
import { installPolyfill } from "./polyfill";
import { query, request } from "./request";

/**
 * Defines `tabonce`, and `navigator.locks` if it is missing. A second loader
 * gets the first one's `tabonce`. Outside a browser nothing is defined.
 */
export function install(included: Included, script?: string, config: Config = {}): Tabonce {
  const global = globalThis as { tabonce?: Tabonce & { [hostKey]?: unknown } };
  // An element or frame named "tabonce" shows up as a global too, but not as an own property.
  if (Object.getOwnPropertyDescriptor(global, "tabonce")?.value?.[hostKey]) return global.tabonce as Tabonce;

  const tabonce: Tabonce = {
    configure,
    run,
    backend: helper("browser", "backend"),
    ifFree: helper("browser", "ifFree"),
    once: helper("browser", "once"),
    refresh: helper("browser", "refresh"),
    lead: helper("browser", "lead"),
    poll: helper("browser", "poll"),
    forget: helper("browser", "forget"),
    get: helper("browser", "get"),
    set: helper("browser", "set"),
    expire: helper("browser", "expire"),
    clear: helper("browser", "clear"),
    serve: helper("browser", "serve"),
    call: helper("browser", "call"),
    enqueue: helper("browser", "enqueue"),
    drain: helper("browser", "drain"),
    key,
    subscribe: subscribe.bind(null, "subscribe"),
    onLeader: subscribe.bind(null, "onLeader"),
    watch: subscribe.bind(null, "watch"),
    onEvent: subscribe.bind(null, "onEvent", ""),
    devices: {
      request: (...args: unknown[]) =>
        request("devices", args, ({ name, mode }, token) => ({ name, mode, token })) as Promise<never>,
      query: () => query("devices"),
      ifFree: helper("devices", "ifFree"),
      lead: helper("devices", "lead"),
    },
  };
  if (inBrowser) {
    locate(script, included);
    configure(config);
    global.tabonce = Object.defineProperty(tabonce, hostKey, { value: offerHost });
    if (!navigator.locks) installPolyfill();
    if (inServiceWorker) addEventListener("install", prefetch);
  }
  return tabonce;
}
