// ifFree and once: who runs the job, and what is stored.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pending } from "../fixture/index.mjs";
import { waitFor } from "../harness/index.mjs";

export function testOnce(suite) {
  test("backend names the back end", async () => {
    const { inAll, backend } = suite;
    assert.deepEqual(await inAll(() => tabonce.backend()), Array(5).fill(backend));
  });

  test("ifFree runs in one of five tabs, and resolves to {ran: false} in the others", async () => {
    const { inAll } = suite;
    await inAll(() => void tabonce.ifFree("free", gated("free")).then((result) => (self.result = result)));
    await waitFor("four tabs to skip", async () => (await inAll(() => self.result)).filter(Boolean).length === 4);
    await inAll(() => pass("free end", "mine") ?? until(() => self.result));
    const results = (await inAll(() => result)).sort((x, y) => y.ran - x.ran);
    assert.deepEqual(results, [{ ran: true, value: "mine" }, ...Array(4).fill({ ran: false })]);
  });

  test("ifFree passes on any value as it is", async () => {
    const { a } = suite;
    const same = await a.evaluate(async () => {
      const value = new Map();
      return (await tabonce.ifFree("any", undefined, () => value)).value === value;
    });
    assert.equal(same, true);
  });

  test("once runs in one of five tabs, and all get the stored value", async () => {
    const { inAll } = suite;
    const start = Date.now();
    const results = await inAll(() =>
      tabonce.once("日报", () => ({ id: Math.random(), when: new Date(0), text: "\ud800".length })),
    );
    assert.equal(results.filter((result) => result.ran).length, 1);
    for (const { value, at } of results) assert.deepEqual([value, at], [results[0].value, results[0].at]);
    assert.equal(results[0].value.when, "1970-01-01T00:00:00.000Z");
    assert.ok(start <= results[0].at && results[0].at <= Date.now());
  });

  test("a failed once leaves no marker, and the waiter tries with the same idempotency key", async () => {
    const { a, b } = suite;
    const first = await a.evaluate(() => {
      self.mine = new Error("mine");
      const job = ({ attempt, idempotencyKey }) =>
        pass("first", [attempt, idempotencyKey]) ?? gate("fail").then(() => Promise.reject(mine));
      self.failed = tabonce.once("日报 2", job).catch((error) => error === mine);
      return gate("first");
    });
    const second = b.evaluate(() => tabonce.once("日报 2", ({ attempt, idempotencyKey }) => [attempt, idempotencyKey]));
    await pending(a, 1);
    assert.equal(await a.evaluate(() => pass("fail") ?? failed), true);
    assert.match(first[1], /^[!-~]{1,255}$/);
    assert.deepEqual([first[0], (await second).value], [1, [2, first[1]]]);
  });

  test("forget, or the end of a retention, lets a job run again", async () => {
    const { a } = suite;
    const ran = await a.evaluate(async () => {
      const once = async (key, options) => (await tabonce.once(key, options, () => {})).ran;
      const forgotten = [
        await once("forget"),
        await once("forget"),
        await tabonce.forget("forget"),
        await once("forget"),
      ];
      await once("brief", { retention: 20 });
      await until(() => once("brief", { retention: 20 }));
      return forgotten.map(String);
    });
    assert.deepEqual(ran, ["true", "false", "undefined", "true"]);
  });

  test("values survive storage, and one that JSON cannot hold is a TypeError, though the job counts as done", async () => {
    const { a, b } = suite;
    const values = `[undefined, null, 0, "", false, "\\ufeff\\ud800\\0", [[], {}], "x".repeat(1e6)]`;
    const check = (values) =>
      Promise.all(
        // biome-ignore lint/security/noGlobalEval: these values cannot cross into the page any other way
        eval(values).map(async (value, i) => {
          const result = await tabonce.once(`value ${i}`, () => value);
          return "value" in result && JSON.stringify(result.value) === JSON.stringify(value) && result.ran;
        }),
      );
    assert.deepEqual(await a.evaluate(check, values), Array(8).fill(true));
    const stored = await b.evaluate(() =>
      Promise.all([0, 1, 5, 7].map((i) => tabonce.once(`value ${i}`, () => "wrong"))).then((all) =>
        all.map((r) => [r.ran, `${r.value}`.length]),
      ),
    );
    assert.deepEqual(stored, [
      [false, 9],
      [false, 4],
      [false, 3],
      [false, 1e6],
    ]);

    const errors = await a.evaluate(async () => {
      const cycle = {};
      cycle.self = cycle;
      const names = [];
      for (const value of [
        new Map([[1, 2]]),
        new Blob(["x"]),
        { in: [new Set()] },
        new Uint8Array(1),
        new Response(),
        new (class {
          #hidden = 1;
          get shown() {
            return this.#hidden;
          }
        })(),
        () => {},
        1n,
        cycle,
      ]) {
        const key = `unstorable ${names.length}`;
        const error = await tabonce.once(key, () => value).catch((error) => error);
        const again = await tabonce.once(key, () => "repeated");
        names.push([error.name, error.ran, error.value === value, again.ran, typeof again.value]);
      }
      return names;
    });
    assert.deepEqual(errors, Array(9).fill(["TypeError", true, true, false, "undefined"]));
  });

  for (const [helper, options] of Object.entries({ once: {}, refresh: { maxAge: 60_000 } })) {
    test(`${helper} posts once from five tabs, though its job returns the Response`, async () => {
      const { inAll } = suite;
      suite.posts = 0;
      const post = (helper, options) =>
        tabonce[helper](`post ${helper}`, options, () => fetch("/post", { method: "POST" })).then(
          ({ ran, value }) => `${ran} ${value}`,
          async (error) => `${error.name} ${error.ran} ${await error.value?.text()}`,
        );
      const results = await inAll(post, helper, options);
      assert.deepEqual([suite.posts, ...results.sort()], [1, "TypeError true 1", ...Array(4).fill("false undefined")]);
    });
  }
}
