// The classic script, for a script tag or importScripts().

import { install } from "./loader/install";
import { beside, usualAssets } from "./loader/library";

const script = globalThis.document?.currentScript as HTMLScriptElement | null | undefined;
const { assets, arbiter, forceArbiter } = script?.dataset ?? {};

install(() => beside(script?.src || usualAssets()), {
  assets,
  arbiter,
  forceArbiter: forceArbiter !== undefined && forceArbiter !== "false",
});
