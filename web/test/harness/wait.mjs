import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Returns the first truthy result of `check`, or fails naming `what`. */
export async function waitFor(what, check, timeout = 30_000) {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(20)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`timed out after ${timeout} ms waiting for ${what}`);
}
