import { equal, held, hold, isFree, it, locks, modes, ok, reasonOf, rejects, same } from "./framework.js";

const shared = { mode: "shared" };
const ifAvailable = { ifAvailable: true };
const steal = { steal: true };
const forever = () => new Promise(() => {});

it("a callback runs in a later task, with one argument and no this", async (name) => {
  const holder = await held(`${name} busy`);
  for (const [lock, options] of [
    [name, {}],
    [name, steal],
    [name, ifAvailable],
    [`${name} busy`, ifAvailable],
  ]) {
    let call;
    const done = locks.request(lock, options, function (...args) {
      call = [typeof this, args.length];
    });
    for (let i = 0; i < 100; i++) await null;
    same(call, undefined);
    await done;
    equal(call, ["undefined", 1]);
  }
  await holder.release();
});

it("whatever the callback returns or throws keeps its identity", async (name) => {
  const holder = await held(`${name} busy`);
  for (const args of [[name], [`${name} busy`, ifAvailable]]) {
    for (const value of [undefined, null, -0, Number.NaN, 1n, "\ud800", Symbol(), {}, () => {}, new Error("mine")]) {
      const fail = () => {
        throw value;
      };
      same(await locks.request(...args, () => value), value);
      same(await locks.request(...args, async () => value), value);
      same((await reasonOf(locks.request(...args, fail))).reason, value);
      same((await reasonOf(locks.request(...args, async () => fail()))).reason, value);
    }
  }
  await holder.release();
});

it("a returned thenable is followed once, and a thrown one is not", async (name) => {
  let calls = 0;
  // biome-ignore lint/suspicious/noThenProperty: a thenable is the point
  const thenable = { then: (resolve) => resolve(++calls) };
  same(await locks.request(name, () => thenable), 1);
  const fail = () => {
    throw thenable;
  };
  same((await reasonOf(locks.request(name, fail))).reason, thenable);
  same((await reasonOf(locks.request(name, async () => fail()))).reason, thenable);
  same(calls, 1);
});

it("a lock is held until the callback's promise is fulfilled or rejected", async (name) => {
  for (const how of ["resolve", "reject"]) {
    const [started, end] = [Promise.withResolvers(), Promise.withResolvers()];
    const done = locks.request(name, () => {
      started.resolve();
      return end.promise;
    });
    await started.promise;
    same(await isFree(name), false);
    end[how]();
    await Promise.allSettled([done]);
    same(await isFree(name), true);
  }
});

it("a callback that throws frees the lock for the next", async (name) => {
  const failed = locks.request(name, () => null.property);
  const next = locks.request(name, () => "next");
  await rejects(failed, "TypeError");
  same(await next, "next");
});

it("the callback's promise settles before the request's, and that before the next callback", async (name) => {
  const order = [];
  const inner = Promise.withResolvers();
  const first = locks.request(name, () => inner.promise);
  const second = locks.request(name, () => order.push("next callback"));
  first.then(async () => {
    for (let i = 0; i < 20; i++) await null;
    order.push("request");
  });
  await locks.query();
  inner.promise.then(() => order.push("callback"));
  inner.resolve();
  await second;
  equal(order, ["callback", "request", "next callback"]);
});

it("requests for a name are granted in order", async (name) => {
  for (const options of [{}, shared]) {
    const order = [];
    const numbers = Array.from({ length: 20 }, (_, i) => i);
    await Promise.all(numbers.map((i) => locks.request(name, options, () => order.push(i))));
    equal(order, numbers);
  }
});

it("grants keep their order across names", async (name) => {
  const order = [];
  const names = [5, 3, 9, 1, 7].map((n) => `${name} ${n}`);
  await Promise.all(names.map((each) => locks.request(each, () => order.push(each))));
  equal(order, names);
});

it("a held name does not hold up another", async (name) => {
  const order = [];
  let blocked;
  await locks.request(name, async () => {
    blocked = locks.request(name, () => order.push("same"));
    await locks.request(`${name} 2`, () => order.push("other"));
  });
  await blocked;
  equal(order, ["other", "same"]);
});

it("shared holders hold together, and may nest", async (name) => {
  const inner = await locks.request(name, shared, () => locks.request(name, shared, () => modes(name)));
  equal(inner, [["shared", "shared"], []]);
});

it("an exclusive request waits for every shared holder, and later shared ones wait for it", async (name) => {
  const readers = [hold(name, shared), hold(name, shared), hold(name, shared)];
  const writer = hold(name);
  const late = [hold(name, shared), hold(name, shared)];
  const last = hold(name);
  await readers[1].release();
  await readers[0].release();
  equal(await modes(name), [["shared"], ["exclusive", "shared", "shared", "exclusive"]]);
  await readers[2].release();
  equal(await modes(name), [["exclusive"], ["shared", "shared", "exclusive"]]);
  await writer.release();
  equal(await modes(name), [["shared", "shared"], ["exclusive"]]);
  await Promise.all([...late, last].map((holder) => holder.release()));
  equal(await modes(name), [[], []]);
});

for (const [holding, asking, granted] of [
  ["exclusive", "exclusive", false],
  ["exclusive", "shared", false],
  ["shared", "exclusive", false],
  ["shared", "shared", true],
]) {
  it(`ifAvailable for ${asking} against an unawaited ${holding} request gives ${granted ? "a lock" : "null"}`, async (name) => {
    const holder = hold(name, { mode: holding });
    same(
      await locks.request(name, { mode: asking, ifAvailable: true }, (lock) => lock?.mode ?? lock),
      granted ? asking : null,
    );
    same(await isFree(`${name} 2`), true);
    equal(await modes(name), [[holding], []]);
    await holder.release();
  });
}

it("ifAvailable does not jump the queue", async (name) => {
  const holders = [hold(name, shared), hold(name)];
  same(await locks.request(name, { ...shared, ...ifAvailable }, (lock) => lock), null);
  await Promise.all(holders.map((holder) => holder.release()));
});

it("a lock taken with ifAvailable is held like any other", async (name) => {
  const holder = await held(name, ifAvailable);
  same(await isFree(name), false);
  await holder.release();
  same(await isFree(name), true);
});

it("a steal of a free lock is granted", async (name) => {
  equal(await locks.request(name, steal, (lock) => [lock.name, lock.mode]), [name, "exclusive"]);
});

it("a robbed holder is rejected at once, though its callback never settles", async (name) => {
  const robbed = rejects(locks.request(name, forever), "AbortError");
  await locks.request(name, steal, () => robbed);
  same(await isFree(name), true);
});

it("a steal robs every shared holder, and waiters keep their places", async (name) => {
  const order = [];
  const robbed = [1, 2].map(() => rejects(locks.request(name, shared, forever), "AbortError"));
  const waiters = [1, 2, 3].map((i) => locks.request(name, () => order.push(i)));
  await locks.request(name, steal, async () => {
    await Promise.all(robbed);
    order.push((await modes(name))[1].length * 10);
  });
  await Promise.all(waiters);
  equal(order, [30, 1, 2, 3]);
});

it("the last thief wins", async (name) => {
  const robbed = [{}, steal].map((options) => rejects(locks.request(name, options, forever), "AbortError"));
  same(await locks.request(name, steal, () => "last"), "last");
  await Promise.all(robbed);
});

it("a robbed holder's late return frees nothing", async (name) => {
  const victim = await held(name);
  const thief = await held(name, steal);
  await rejects(victim.release(), "AbortError");
  same(await isFree(name), false);
  await thief.release();
});

it("a lock outlasts a blocked thread", async (name) => {
  await locks.request(name, async () => {
    for (const start = Date.now(); Date.now() - start < 100;);
    ok(!(await isFree(name)), "the lock to be held");
  });
});
