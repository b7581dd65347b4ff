// A simulated tab runs the real loader with its own globals. It poses as a frame: the loader then uses its
// parent's library, and the runtime cleans up when it closes.

import runLoader from "loader_function";
import type { Library } from "../contract";
import { type Host, hostKey } from "../loader/library";
import type { Tab } from "./api";

export function openTab(starting: Promise<Library>): Tab {
  let library: Library | undefined;
  starting.then((started) => {
    library = started;
  });
  const host: Host = (use, fail) => (library ? use(library) : void starting.then(use, fail));

  const onPagehide: ((event: object) => void)[] = [];
  const document = { defaultView: null as object | null };
  const navigator: Navigator = Object.create({});
  const own = {
    document,
    navigator,
    isSecureContext: true,
    BroadcastChannel: undefined, // an open one would keep Node from exiting
    origin: "https://tabonce.test",
    location: { href: "https://tabonce.test/" },
    parent: { tabonce: { [hostKey]: () => host } },
    addEventListener: (type: string, listener: () => void) => type === "pagehide" && onPagehide.push(listener),
  };
  const window: typeof globalThis = Object.create(globalThis, Object.getOwnPropertyDescriptors(own));
  document.defaultView = window;
  runLoader(window);

  return {
    ...window.tabonce,
    locks: navigator.locks,
    close() {
      document.defaultView = null;
      for (const listener of onPagehide.splice(0)) listener({ persisted: false });
    },
  };
}
