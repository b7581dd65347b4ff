import { cpSync } from "node:fs";
import { join } from "node:path";
import { buildGo, releasedAssets, root, startServer, tempDir } from "../harness/index.mjs";

export const LEASE = 2_000;
/** A lease that is longer than any test's timeout, so that no test passes because it ran out. */
export const ENDLESS_LEASE = 120_000;

let pages;
async function buildPages() {
  const dir = tempDir();
  cpSync(join(root, "web/test/faults/pages"), dir, { recursive: true });
  cpSync(await buildGo("./web/test/faults/holder", { wasm: true }), join(dir, "holder.wasm"));
  return dir;
}

/** Starts a devserver with the pages. It admits any origin, so that each tab can reach the arbiter through a proxy of its own. */
export async function serve(lease) {
  pages ??= buildPages();
  return startServer({ pages: await pages, lease, args: ["-origins", "*"] });
}

/** Lets `openReleased` work, on every server of this process. */
export async function addReleasedBuild() {
  pages ??= buildPages();
  cpSync(await releasedAssets(), join(await pages, "released"), { recursive: true });
}
