// The choice of back end. It is in the address, and a switch takes all of the browser's tabs along:
// two fallbacks cannot run side by side.

import { one, write } from "./dom";
import type { Backend } from "./model";

const query = new URLSearchParams(location.search);
const chosen = query.get("backend") ?? (query.has("arbiter") ? "arbiter" : "native");

/** The fallback to use even where there are native locks, or "". */
export const forcedFallback: string = chosen === "native" ? "" : chosen;

function addressFor(backend: string): URL {
  const url = new URL(location.href);
  url.searchParams.delete("arbiter");
  url.searchParams.set("backend", backend);
  return url;
}

export function offerBackends({ kind, hasNative }: Backend): void {
  const select = one<HTMLSelectElement>("#backend");
  const inUse = kind === "server" ? "arbiter" : kind;
  const native = one<HTMLOptionElement>("[value=native]");
  native.disabled = !hasNative;
  if (!hasNative) write(native, "No native locks here");
  Object.assign(select, { value: inUse, disabled: false });
  if (query.has("pane")) return; // a pane is reloaded with its parent

  const switches = new BroadcastChannel("demo.backend");
  switches.onmessage = ({ data }: MessageEvent<string>) => data !== inUse && location.replace(addressFor(data));
  select.addEventListener("change", () => {
    const { value } = select;
    select.value = inUse; // for when Back shows this page again
    switches.postMessage(value);
    location.assign(addressFor(value));
  });
}
