// The classic script, for a script tag or importScripts().

import { install } from "./loader/install";

const script = globalThis.document?.currentScript as HTMLScriptElement | null | undefined;
const { assets, arbiter, forceArbiter } = script?.dataset ?? {};

install({}, script?.src, {
  assets,
  arbiter,
  forceArbiter: forceArbiter !== undefined && forceArbiter !== "false",
});
