// onEvent: the events of jobs in all tabs.

import assert from "node:assert/strict";
import { test } from "node:test";

export function testEvents(suite) {
  test("events come from all tabs, and listeners neither hold up nor fail a job", async () => {
    const { a, b } = suite;
    await b.evaluate(async () => {
      self.events = [];
      self.unlisten = [
        tabonce.onEvent(() => new Promise(() => {})),
        tabonce.onEvent(({ key, type }) => {
          if (key === "events" && type === "completed") throw new Error("from a listener");
        }),
        tabonce.onEvent(
          ({ key, type }) =>
            key === "events" &&
            type === "completed" &&
            pass(
              "nested",
              tabonce.once("events", () => "wrong"),
            ),
        ),
        tabonce.onEvent((event) => event.key === "events" && events.push(event)),
      ];
      tabonce.onEvent(() => events.push("stopped"))();
      await tabonce.backend();
    });
    await a.evaluate(async () => {
      await tabonce.once("events", () => Promise.reject(new Error("mine"))).catch(() => {});
      await tabonce.once("events", () => "a");
    });
    assert.equal((await b.evaluate(() => gate("nested"))).value, "a");
    const events = await b.evaluate(() =>
      until(() => events.length >= 5).then(() => unlisten.map((stop) => stop()) && events),
    );
    const [started, failed, , , skipped] = events;
    assert.deepEqual(
      events.map((event) => event.type),
      ["started", "failed", "started", "completed", "skipped"],
    );
    assert.deepEqual([started.local, skipped.local, skipped.reason], [false, true, "done"]);
    assert.match(failed.error, /mine/);
    assert.notEqual(started.tab, skipped.tab);
    assert.match(b.errors.splice(0).join(), /^[^,]*from a listener[^,]*$/);
  });
}
