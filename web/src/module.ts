// The ES module, which is also the npm package.

import { compileBase64 } from "./loader/base64";
import { install } from "./loader/install";

const tabonce = install({
  // The build puts the runtime in this file, since a service worker could not import it.
  runtime: () => import("./runtime"),
  // Some bundlers take along a file that is named by new URL(), and the others know only import().
  ...(WASM_AS_SCRIPT
    ? { wasm: async () => compileBase64((await import("wasm_as_script")).default) }
    : { wasmUrl: () => new URL(WASM_FILE, import.meta.url) }),
});

export default tabonce;
export const { configure, run, backend, ifFree, once, refresh, lead, poll, watch, forget, onEvent, devices } = tabonce;
export const { key, get, set, expire, clear, serve, call, subscribe, onLeader, enqueue, drain } = tabonce;
