// tabonce/testing: tabs without a browser, on the library's Go program with everything in memory.

import wasm from "testing_wasm";
import type { Library, Session, Settings } from "../contract";
import { compileBase64 } from "../loader/base64";
import { start } from "../runtime";
import type { Browser, Tab } from "./api";
import { openTab } from "./tab";

let compiled: Promise<WebAssembly.Module> | undefined;

export function createBrowser(): Browser {
  const tabs: Tab[] = [];
  let calling = 0;
  const settings = { callingTab: () => calling } as unknown as Settings;
  compiled ??= compileBase64(wasm);
  const starting = compiled.then((module) => start(module, settings, () => {}));

  /** One Go program serves all tabs, so this records which tab is calling. */
  const sessionOf = (tab: number, session: Session) =>
    new Proxy(session, {
      get(_, method: keyof Session) {
        calling = tab;
        return session[method];
      },
    });

  return {
    tab() {
      const number = tabs.length;
      const library = starting.then(
        (shared): Library =>
          (client) =>
            sessionOf(number, shared(client)),
      );
      tabs.push(openTab(library));
      return tabs[number];
    },
    close() {
      for (const tab of tabs) tab.close();
    },
  };
}
