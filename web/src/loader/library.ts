// Fetches the runtime and the WASM on first need, and keeps calls in order meanwhile.

import type { Config, Program } from "../api";
import type { Library, Runtime, Session } from "../contract";
import { checkClient, client, inBrowser } from "./client";

/** Where the files and the arbiter are, unless configured otherwise. */
export interface Places {
  runtime: URL;
  wasm: URL;
  arbiter: URL;
}

/** Calls use with the running library, at once if it can, or else calls fail. */
type Host = (use: (library: Library) => void, fail: (error: Error) => void) => void;

/** Under this key, a page's `tabonce` offers its Host to frames with the same files and settings. */
export const hostKey = Symbol.for("tabonce.host");

let places: Places;
let arbiter: URL | undefined;
let forceArbiter = false;
let host: Host | undefined;
let library: Library | undefined;
let waiting: Parameters<Host>[] = [];
let failures = 0;

export function locate(defaults: Places): void {
  places = defaults;
}

export function beside(assets: string | URL): Places {
  return { runtime: new URL(RUNTIME_FILE, assets), wasm: new URL(WASM_FILE, assets), arbiter: new URL("ws", assets) };
}

export const usualAssets = (): URL => absolute("/tabonce/");

/** Resolves a URL as a link would. Some frames and workers have no URL that can serve as a base, or no origin either. */
function absolute(url: string | URL): URL {
  const bases = [globalThis.document?.baseURI, location.href, origin, "file:///"];
  return new URL(
    url,
    bases.find((base) => base?.match(/^[\w+.-]+:\//)),
  );
}

export function configure(config: Config): void {
  if (!inBrowser) return;
  if (host) throw client.error("InvalidStateError", "tabonce.configure() must come before the first use.");
  if (config.assets) places = beside(absolute(`${config.assets}`.replace(/\/?$/, "/")));
  if (config.arbiter) arbiter = absolute(config.arbiter);
  forceArbiter = config.forceArbiter ?? forceArbiter;
}

const settings = () => ({ arbiter: `${arbiter ?? places.arbiter}`, forceArbiter });
const identity = () => JSON.stringify([WASM_FILE, RUNTIME_FILE, settings()]);

/** Gives a frame this page's Host, if that is what the frame would have started for itself. */
export function offerHost(wanted: string): Host | undefined {
  return wanted === identity() ? chooseHost() : undefined;
}

/** Prefers an ancestor's library: it outlives this frame, and keeps the frames' requests in order. */
function chooseHost(): Host {
  try {
    for (let frame = window as Window; !host && frame !== frame.parent; ) {
      frame = frame.parent;
      host = (frame as { tabonce?: { [hostKey]?: typeof offerHost } }).tabonce?.[hostKey]?.(identity());
    }
  } catch {
    // This is a worker, or the next ancestor is of another origin.
  }
  host ??= ownHost;
  return host;
}

const ownHost: Host = (use, fail) => {
  if (library) return use(library);
  if (waiting.push([use, fail]) > 1) return;
  const forget = () => {
    library = undefined;
  };
  load(places.wasm, (runtime, module) => runtime.start(module, settings(), forget)).then(
    (started) => {
      library = started;
      for (const call of takeWaiting()) ownHost(...call);
    },
    (error: Error) => {
      for (const [, fail] of takeWaiting()) fail(error);
    },
  );
};

function takeWaiting(): Parameters<Host>[] {
  const calls = waiting;
  waiting = [];
  return calls;
}

/** Calls use with this client's session, in the order of asking, or else calls fail. */
export function withSession(use: (session: Session) => void, fail: (error: DOMException) => void): void {
  chooseHost()(
    (library) => client.active() && use(library(client)),
    (error) => client.active() && fail(client.error(error.name, error.message)),
  );
}

export async function run(wasm: string | URL): Promise<Program> {
  checkClient();
  return load(wasm, (runtime, module) => runtime.run(module));
}

async function load<T>(wasm: string | URL, start: (runtime: Runtime, module: WebAssembly.Module) => Promise<T>) {
  try {
    if (!globalThis.WebAssembly) throw new Error("this browser has no WebAssembly, or has it turned off");
    // Browsers remember a failed import by its URL, and may have cached a bad response.
    const importing = import(/* @vite-ignore */ /* webpackIgnore: true */ `${places.runtime}#${failures}`);
    const compiling = fetch(wasm, { cache: failures ? "reload" : "default" }).then((response) => {
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      return WebAssembly.compileStreaming(response);
    });
    return await start(...(await Promise.all([importing, compiling])));
  } catch (error) {
    failures++;
    throw client.error("LoadError", `tabonce could not load ${wasm}: ${(error as Error).message}`);
  }
}
