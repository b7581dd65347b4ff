// Fetches the runtime and the WASM on first need, and keeps calls in order meanwhile.

import type { Config, Program } from "../api";
import type { Library, Session } from "../contract";
import { checkClient, client, inBrowser } from "./client";
import { avoidCaches, compile, type Included, importRuntime } from "./download";

/** Calls use with the running library, at once if it can, or else calls fail. */
export type Host = (use: (library: Library) => void, fail: (error: Error) => void) => void;

/** Under this key, a page's `tabonce` offers its Host to frames with the same files and settings. */
export const hostKey = Symbol.for("tabonce.host");

let assets: URL;
let included: Included;
let arbiter: URL | undefined;
let fallback: string | undefined;
let forceArbiter = false;
let host: Host | undefined;
let library: Library | undefined;
let waiting: Parameters<Host>[] = [];

/** Says where the files are, unless configure() does. `script` is the loader's own URL, if it is known. */
export function locate(script: string | undefined, own: Included): void {
  assets = absolute(script || "/tabonce/");
  included = own;
}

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
  fallback = config.fallback ?? fallback;
  if (config.assets) locate(`${config.assets}`.replace(/\/?$/, "/"), { runtime: included.runtime });
  if (config.arbiter) arbiter = absolute(config.arbiter);
  forceArbiter = config.forceArbiter ?? forceArbiter;
}

const settings = () => ({ fallback, arbiter: `${arbiter ?? new URL("ws", assets)}`, forceArbiter });
const identity = () => JSON.stringify([WASM_FILE, RUNTIME_FILE, settings()]);

/** Gives a frame this page's Host, if that is what the frame would have started for itself. */
export function offerHost(wanted: string): Host | undefined {
  return wanted === identity() ? chooseHost() : undefined;
}

/** Prefers an ancestor's library: it outlives this frame, and keeps the frames' requests in order. */
function chooseHost(): Host {
  try {
    for (let frame = window as Window; !host && frame !== frame.parent;) {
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
  load(wasmUrl(), () => startLibrary(forget)).then(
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

const wasmUrl = () => included.wasmUrl?.() ?? new URL(WASM_FILE, assets);
const getRuntime = () => included.runtime?.() ?? importRuntime(assets);
const getBoth = () => Promise.all([getRuntime(), included.wasm?.() ?? compile(wasmUrl())]);

async function startLibrary(onExit: () => void): Promise<Library> {
  let [runtime, module] = await getBoth();
  // After a deployment, one of the two may be cached from the old build while the other is new.
  if (!runtime.fits(module)) {
    avoidCaches();
    [runtime, module] = await Promise.all([importRuntime(wasmUrl()), compile(wasmUrl())]);
  }
  return runtime.start(module, settings(), onExit);
}

export async function run(wasm: string | URL): Promise<Program> {
  checkClient();
  return load(wasm, async () => {
    const [runtime, module] = await Promise.all([getRuntime(), compile(wasm)]);
    return runtime.run(module);
  });
}

/**
 * Fetches the files while a service worker installs. It cannot import new scripts later, and by then a
 * deployment may have replaced its WASM.
 */
export function prefetch(event: Event): void {
  (event as Event & { waitUntil(work: Promise<unknown>): void }).waitUntil(getBoth().catch(console.error));
}

async function load<T>(wasm: string | URL, start: () => Promise<T>): Promise<T> {
  try {
    if (!globalThis.WebAssembly) throw new Error("this browser has no WebAssembly, or has it turned off");
    return await start();
  } catch (error) {
    avoidCaches();
    throw client.error("LoadError", `tabonce could not load ${wasm}: ${(error as Error).message}`);
  }
}
