// An app that runs one job as it loads: with tabonce if the page has it, and otherwise by hand.

import { byHand } from "./byhand";

async function firstJob(): Promise<number> {
  const helpers = globalThis.tabonce ?? (await byHand<string, string>(JSON.parse, JSON.stringify));
  await helpers.once(`${Math.random()}`, () => "done");
  return performance.now();
}

Object.assign(globalThis, { firstJobAt: firstJob() });
