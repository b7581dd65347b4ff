// The classic script, for a script tag or importScripts().

import { inServiceWorker } from "./loader/download";
import { install } from "./loader/install";
import { keepRuntime } from "./loader/library";

const script = globalThis.document?.currentScript as HTMLScriptElement | null | undefined;
const { assets, arbiter, forceArbiter } = script?.dataset ?? {};

install({}, script?.src, {
  assets,
  arbiter,
  forceArbiter: forceArbiter !== undefined && forceArbiter !== "false",
});

if (inServiceWorker) addEventListener("install", keepRuntime);
