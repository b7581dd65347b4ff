// The classic script, for a script tag or importScripts().

import type { Config } from "./api";
import { install } from "./loader/install";

const script = globalThis.document?.currentScript as HTMLScriptElement | null | undefined;
const { assets, fallback, arbiter, forceArbiter } = script?.dataset ?? {};

install({}, script?.src, {
  assets,
  fallback: fallback as Config["fallback"],
  arbiter,
  forceArbiter: forceArbiter !== undefined && forceArbiter !== "false",
});
