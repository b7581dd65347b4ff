import { equal, inPage, it, locks, never, ok, rejects, same, throwsTypeError } from "./framework.js";

const Owner = inPage ? Navigator : WorkerNavigator;

function flags(object, key) {
  const descriptor = Object.getOwnPropertyDescriptor(object, key);
  return ["writable", "enumerable", "configurable"].filter((flag) => descriptor[flag]).join(" ");
}

function checkGetter(prototype, key) {
  const { get, set } = Object.getOwnPropertyDescriptor(prototype, key);
  equal(
    [get.name, get.length, typeof set, flags(prototype, key)],
    [`get ${key}`, 0, "undefined", "enumerable configurable"],
  );
  throwsTypeError(() => prototype[key]);
  throwsTypeError(() => get.call({}));
}

it("navigator.locks is one LockManager, from a getter on the prototype", () => {
  same(navigator.locks, locks);
  same(Object.getPrototypeOf(locks), LockManager.prototype);
  same(String(locks), "[object LockManager]");
  equal(Reflect.ownKeys(locks), []);
  ok(!Object.hasOwn(navigator, "locks"), "no own property");
  checkGetter(Owner.prototype, "locks");
});

for (const [name, members] of [
  ["LockManager", ["query", "request"]],
  ["Lock", ["mode", "name"]],
]) {
  it(`${name} is a global interface that cannot be constructed`, () => {
    const type = globalThis[name];
    same(flags(globalThis, name), "writable configurable");
    equal(
      [type.name, type.length, flags(type, "name"), flags(type, "length")],
      [name, 0, "configurable", "configurable"],
    );
    same(Object.getPrototypeOf(type), Function.prototype);
    throwsTypeError(() => type());
    throwsTypeError(() => new type());
  });

  it(`${name}.prototype has its members and no others`, () => {
    const type = globalThis[name];
    same(flags(type, "prototype"), "");
    same(Object.getPrototypeOf(type.prototype), Object.prototype);
    same(type.prototype.constructor, type);
    same(flags(type.prototype, "constructor"), "writable configurable");
    equal([type.prototype[Symbol.toStringTag], flags(type.prototype, Symbol.toStringTag)], [name, "configurable"]);
    equal(Object.keys(type.prototype).sort(), members);
    ok(!(Symbol.unscopables in type.prototype), "nothing unscopable");
  });
}

for (const [name, length] of [
  ["request", 2],
  ["query", 0],
]) {
  it(`${name} is an ordinary operation, which rejects a wrong this`, async (lock) => {
    const method = LockManager.prototype[name];
    equal([method.name, method.length], [name, length]);
    same(flags(LockManager.prototype, name), "writable enumerable configurable");
    throwsTypeError(() => new method());
    for (const other of [{}, null, undefined, Object.create(locks)])
      await rejects(method.call(other, lock, never), "TypeError");
  });
}

it("a Lock has a read-only name and mode, also after its release", async (name) => {
  for (const mode of ["exclusive", "shared"]) {
    const lock = await locks.request(name, { mode }, (granted) => granted);
    same(Object.getPrototypeOf(lock), Lock.prototype);
    same(String(lock), "[object Lock]");
    equal(Reflect.ownKeys(lock), []);
    throwsTypeError(() => Object.assign(lock, { name: "other" }));
    equal([lock.name, lock.mode], [name, mode]);
  }
  checkGetter(Lock.prototype, "name");
  checkGetter(Lock.prototype, "mode");
});

it("request and query return promises of this realm", async (name) => {
  const promises = [locks.request(name, () => {}), locks.query(), locks.request()];
  for (const promise of promises) same(Promise.resolve(promise), promise);
  await Promise.allSettled(promises);
});
