// The ES module, which is also the npm package.

import { install } from "./loader/install";
import { beside, usualAssets } from "./loader/library";

const tabonce = install(() => ({
  // A bundler moves this file away from the arbiter. It knows these two forms, and takes the files along.
  ...beside(usualAssets()),
  runtime: new URL(RUNTIME_FILE, import.meta.url),
  wasm: new URL(WASM_FILE, import.meta.url),
}));

export default tabonce;
export const { configure, run, backend, ifFree, once, refresh, lead, poll, watch, forget, onEvent, devices } = tabonce;
