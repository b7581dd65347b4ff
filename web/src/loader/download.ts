// Gets the runtime and a WASM file into this page or worker.

import type { Runtime } from "../contract";

/** The parts that were bundled with the loader, which it need not fetch from the assets folder. */
export interface Included {
  runtime?: () => Promise<Runtime>;
  wasmUrl?: () => URL;
  wasm?: () => Promise<WebAssembly.Module>;
}

declare const importScripts: (url: URL) => void;
declare const tabonceRuntime: Runtime;

export const inServiceWorker: boolean = "ServiceWorkerGlobalScope" in globalThis;

let failures = 0;

/** Browsers remember a failed import by its URL, and may have cached a bad response. */
export function avoidCaches(): void {
  failures++;
}

export async function importRuntime(beside: URL): Promise<Runtime> {
  if (!inServiceWorker) return IMPORT_URL(new URL(RUNTIME_FILE + (failures ? `?${failures}` : ""), beside).href);
  // A service worker has no import().
  importScripts(new URL(WORKER_FILE, beside));
  return tabonceRuntime;
}

export async function compile(url: string | URL): Promise<WebAssembly.Module> {
  const response = await fetch(url, { cache: failures ? "reload" : "default" });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Streaming is quicker, but insists on a type that not every host knows.
  return response.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}
