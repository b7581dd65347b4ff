// lead: one leader at a time, and how it is stopped.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pending } from "../fixture/index.mjs";

export function testLead(suite) {
  test("lead runs in one tab, and can be stopped while waiting and while leading", async () => {
    const { a, b, tabs } = suite;
    const lead = () => {
      self.stop = new AbortController();
      self.leading = false;
      const job = async ({ signal }) => {
        self.leading = true;
        self.why = await aborted(signal);
        throw why;
      };
      self.done = tabonce.lead("leader", { signal: stop.signal }, job);
    };
    const end = () => stop.abort("mine") ?? done.then((value) => [typeof value, leading, self.why ?? "never told"]);
    await a.evaluate(lead);
    await a.evaluate(() => until(() => leading));
    for (const [i, tab] of [b, tabs[2]].entries()) await tab.evaluate(lead).then(() => pending(a, i + 1));
    assert.deepEqual(await b.evaluate(end), ["undefined", false, "never told"]);
    assert.deepEqual(await a.evaluate(end), ["undefined", true, "mine"]);
    await tabs[2].evaluate(() => until(() => leading));
    await tabs[2].evaluate(end);
  });

  test("once on a key that lead holds is refused", async () => {
    const { a, b } = suite;
    await a.evaluate(() => begin("led", tabonce.lead("led", gated("led"))));
    const { error, message } = await b.evaluate(() => outcome(tabonce.once("led", { waitTimeout: 20_000 }, () => {})));
    assert.match(`${error}: ${message}`, /^NotSupportedError: .*a key of its own/);
    await a.evaluate(() => pass("led end") ?? running);
  });

  test("removing a frame ends its jobs, and its values are of its own realm", async () => {
    const { a, b } = suite;
    const own = await a.evaluate(async () => {
      const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src: "/" }));
      await new Promise((resolve) => frame.addEventListener("load", resolve));
      const realm = frame.contentWindow;
      const own = (await realm.tabonce.once("realm", () => [])).value instanceof realm.Array;
      realm.tabonce.lead("frame", realm.gated("frame"));
      await realm.gate("frame started");
      frame.remove();
      return own;
    });
    assert.equal(own, true);
    await b.evaluate(() => tabonce.lead("frame", () => {}));
  });
}
