// The ES module, which is also the npm package.

import { install } from "./loader/install";

const tabonce = install({
  // The build puts the runtime in this file, since a service worker could not import it.
  runtime: () => import("./runtime"),
  // Some bundlers take along a file that is named by new URL(), and the others know only import().
  ...(WASM_AS_SCRIPT
    ? { wasm: async () => WebAssembly.compile(decode((await import("wasm_as_script")).default)) }
    : { wasmUrl: () => new URL(WASM_FILE, import.meta.url) }),
});

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
}

export default tabonce;
export const { configure, run, backend, ifFree, once, refresh, lead, poll, watch, forget, onEvent, devices } = tabonce;
