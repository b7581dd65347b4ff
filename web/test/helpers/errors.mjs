// Bad arguments, and errors that jobs throw.

import assert from "node:assert/strict";
import { test } from "node:test";

export function testErrors(suite) {
  test("an error that a job throws is passed on as it is, even if it has the name of one of ours", async () => {
    const { a, backend } = suite;
    const results = await a.evaluate(async () => {
      const names = ["SecurityError", "AbortError", "LockStolenError", "WaitTimeoutError"];
      const results = [];
      for (const error of [
        ...names.map((name) => new DOMException("mine", name)),
        undefined,
        "text",
        1n,
        Object.create(null),
      ]) {
        for (const helper of ["ifFree", "once", "refresh", "lead"]) {
          let runs = 0;
          const job = () => Promise.reject(++runs && error);
          results.push(
            await tabonce[helper]("own", helper === "refresh" ? { maxAge: 0 } : {}, job).then(
              () => "resolved",
              (thrown) => thrown === error && runs,
            ),
          );
        }
      }
      return [new Set(results).size, results[0], await tabonce.backend()];
    });
    assert.deepEqual(results, [1, 1, backend]);
  });

  test("a job that passes its signal to a call on its own key is refused, and not left waiting", async () => {
    const { a } = suite;
    const results = await a.evaluate(async () => {
      const inner = (key) => (run) =>
        outcome(tabonce.refresh(key, { maxAge: 0, waitTimeout: 20_000, signal: run.signal }, () => "inner"));
      const results = [await tabonce.once("nested", inner("nested")), await tabonce.once("outer", inner("other"))];
      return results.map(({ value }) => value.value?.value ?? `${value.error}: ${value.message}`);
    });
    assert.match(results[0], /^NotSupportedError: .*wait on itself/);
    assert.equal(results[1], "inner");
  });

  test("an option that a helper does not know is a TypeError", async () => {
    const { a } = suite;
    const messages = await a.evaluate(() => {
      const job = () => {};
      const calls = [
        tabonce.lead("key", { steal: true }, job),
        tabonce.once("key", { ifAvailable: true }, job),
        tabonce.ifFree("key", { mode: "shared" }, job),
        tabonce.refresh("key", { maxAge: 0, maxage: 1 }, job),
        tabonce.poll("key", { every: 1, maxAge: 1, signal: AbortSignal.abort() }, job),
        tabonce.forget("key", { prefix: true }),
        tabonce.ifFree("key", { steal: undefined }, job),
      ];
      return Promise.all(calls.map((call) => call.then(() => "accepted", String)));
    });
    assert.deepEqual(
      messages.map((message) => message.replace(/^TypeError: \w+ has no option "(\w+)".*/, "$1")),
      ["steal", "ifAvailable", "mode", "maxage", "maxAge", "prefix", "accepted"],
    );
    await assert.rejects(
      a.evaluate(() => tabonce.watch("key", () => {}, { signal: AbortSignal.abort() })),
      /watch has no options/,
    );
  });

  test("bad arguments reject with the reason", async () => {
    const { a } = suite;
    const outcomes = await a.evaluate(() => {
      const job = () => {};
      const calls = [
        tabonce.once(undefined, job),
        tabonce.once("key"),
        tabonce.once("key", job, {}),
        tabonce.ifFree("key", { signal: {} }, job),
        tabonce.ifFree("key", { runTimeout: "5s" }, job),
        tabonce.ifFree("key", { waitTimeout: -1 }, job),
        tabonce.refresh("key", job),
        tabonce.poll("key", { every: Number.NaN }, job),
        tabonce.forget(),
        tabonce.once("-key", job),
        tabonce.once("\ud800", job),
      ];
      return Promise.all(calls.map(outcome));
    });
    const expected = ["name", "job", "options", "signal", "runTimeout", "waitTimeout", "maxAge", "every", "name"].map(
      (word) => `^TypeError: .*${word}`,
    );
    expected.push("^NotSupportedError: .*reserved", "^NotSupportedError: .*Unicode");
    for (const [i, { error, message }] of outcomes.entries())
      assert.match(`${error}: ${message}`, new RegExp(expected[i]));
  });
}
