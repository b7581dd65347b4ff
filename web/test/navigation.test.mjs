// A plain hold on the polyfill, and the back/forward cache.

import assert from "node:assert/strict";
import { test } from "node:test";
import { loader, page, pending, setUpFixture } from "./fixture/index.mjs";
import { launchFirefox, waitFor } from "./harness/index.mjs";

const fixture = setUpFixture();

/** Holds a lock, leaves the page until another tab has had it, and comes back. Gives what the page saw. */
async function leaveAndReturn(t, { before = "", onPagehide = "", browser } = {}) {
  const html = `<script>
    ${before}
    const note = (what) => (sessionStorage.notes = (sessionStorage.notes ?? "") + what + ";");
    addEventListener("pageshow", (e) => note(e.persisted ? "restored" : "loaded"));
    addEventListener("pagehide", () => { self.left = true; ${onPagehide} });
  </script>${loader}`;
  const site = await fixture.site(t, { "/holder": page(html), "/away": page("") });
  const waiter = await fixture.tab(t, site.insecure, browser);
  const holder = await fixture.tab(t, `${site.insecure}/holder`, browser);
  await holder.evaluate(() => {
    navigator.locks.request("name", gated("hold")).then(
      () => note("resolved"),
      () => note("rejected"),
    );
    return gate("hold started");
  });
  const granted = waiter.evaluate(() => navigator.locks.request("name", () => "ran"));
  await pending(waiter, 1);
  await holder.goto(`${site.insecure}/away`);
  assert.equal(await granted, "ran");
  await holder.evaluate(() => void setTimeout(() => history.back()));
  const notes = () => holder.evaluate(() => location.pathname === "/holder" && sessionStorage.notes).catch(() => false);
  return (last) => waitFor(`the page to note ${last}`, async () => (await notes())?.match?.(last)?.input);
}

test("a page left with a plain hold is not restored", async (t) => {
  const notes = await leaveAndReturn(t);
  assert.equal(await notes(/;.*(loaded|restored);/), "loaded;loaded;");
});

test("if it cannot be evicted, it reloads on return", async (t) => {
  const notes = await leaveAndReturn(t, { before: "delete self.BroadcastChannel" });
  assert.equal(await notes(/;.*loaded;/), "loaded;restored;loaded;");
});

test("in Firefox too, leaving rejects no request and restores no holder", async (t) => {
  const firefox = await launchFirefox();
  t.after(() => firefox.close());
  for (const onPagehide of ["", 'pass("hold end")']) {
    await t.test(onPagehide ? "the hold ends in pagehide" : "the hold goes on", async (t) => {
      const notes = await leaveAndReturn(t, { onPagehide, browser: firefox });
      assert.match(await notes(/;.*(loaded|restored);/), onPagehide ? /^loaded;(resolved;)?\w+;$/ : /^loaded;loaded;$/);
    });
  }
});

test("a page that ends its hold in pagehide is restored, with no rejection", async (t) => {
  const notes = await leaveAndReturn(t, { onPagehide: 'pass("hold end")' });
  assert.match(await notes(/;.*(resolved|rejected|loaded);/), /^loaded;(restored;)?resolved;/);
  assert.doesNotMatch(await notes(/restored/), /;.*loaded/);
});
