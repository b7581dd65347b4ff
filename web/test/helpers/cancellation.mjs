// Jobs that are cut short by a timeout, a signal or a steal.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pending } from "../fixture/index.mjs";

export function testCancellation(suite) {
  test("a run timeout cancels the job's request and lets the waiter run; a wait timeout is another error", async () => {
    const { a, b } = suite;
    await a.evaluate(() => {
      const job = ({ signal }) => {
        self.request = fetch("/hang", { signal });
        pass("hang started");
        return request;
      };
      return begin("hang", outcome(tabonce.once("hang", { runTimeout: 1000 }, job)));
    });
    assert.equal((await b.evaluate(() => tabonce.once("hang", () => "b"))).value, "b");
    assert.equal((await a.evaluate(() => running)).error, "RunTimeoutError");
    assert.match((await a.evaluate(() => outcome(request))).error, /^(RunTimeout|Abort)Error$/);

    await a.evaluate(() => begin("slow", tabonce.once("slow", { waitTimeout: 20_000 }, gated("slow"))));
    assert.equal(
      (await b.evaluate(() => outcome(tabonce.once("slow", { waitTimeout: 50 }, () => {})))).error,
      "WaitTimeoutError",
    );
    assert.equal((await a.evaluate(() => pass("slow end") ?? running)).ran, true);
  });

  test("a signal ends the wait and the job with its own reason, and the lock outlasts the job", async () => {
    const { a, b } = suite;
    await a.evaluate(() => {
      self.stop = new AbortController();
      const job = ({ signal }) => pass("begun") ?? gate("wound up").then(() => signal.throwIfAborted());
      self.running = tabonce.once("signal", { signal: stop.signal }, job).catch(String);
      return gate("begun");
    });
    await b.evaluate(() => {
      self.stop = new AbortController();
      self.running = tabonce.once("signal", { signal: stop.signal }, () => "wrong").catch(String);
    });
    await pending(a, 1);
    assert.equal(await b.evaluate(() => stop.abort("b's") ?? running), "b's");
    await a.evaluate(() => stop.abort("a's"));
    assert.deepEqual(await b.evaluate(() => tabonce.ifFree("signal", () => {})), { ran: false });
    assert.equal(await a.evaluate(() => pass("wound up") ?? running), "a's");
  });

  test("an ifFree whose lock is stolen rejects, and the error has the value that its job returned", async () => {
    const { a } = suite;
    await a.evaluate(() => {
      const job = ({ signal }) => pass("sending") ?? aborted(signal).then(() => "sent");
      self.running = outcome(tabonce.ifFree("sent", job));
      return gate("sending");
    });
    await suite.steal("sent");
    const { error, ran, returned } = await a.evaluate(() => running);
    assert.deepEqual([error, ran, returned], ["LockStolenError", true, "sent"]);
  });

  test("a job whose lock is stolen is told so, and its value is not stored", async () => {
    const { a, b } = suite;
    await a.evaluate(() => {
      const job = ({ signal }) =>
        pass("at work") ?? aborted(signal).then((reason) => pass("why", reason.name) ?? gate("finish"));
      self.running = outcome(tabonce.once("theft", { runTimeout: 60_000 }, job));
      return gate("at work");
    });
    await suite.steal("theft");
    assert.equal(await a.evaluate(() => gate("why")), "LockStolenError");
    await b.evaluate(() => tabonce.once("theft", () => "b"));
    assert.equal((await a.evaluate(() => pass("finish", "a") ?? running)).error, "LockStolenError");
    assert.equal((await a.evaluate(() => tabonce.once("theft", () => "again"))).value, "b");
  });
}
