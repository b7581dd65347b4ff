import { equal, held, isFree, it, locks, never, reasonOf, rejects, requestsFor, same } from "./framework.js";

const modeOf = (lock) => lock.mode;

it("too few arguments reject with a TypeError", async (name) => {
  await rejects(locks.request(), "TypeError");
  await rejects(locks.request(name), "TypeError");
});

it("a callback that is not a function rejects with a TypeError", async (name) => {
  for (const callback of [undefined, null, 7, "text", [], {}, { handleEvent() {} }, Promise.resolve()]) {
    await rejects(locks.request(name, callback), "TypeError");
    await rejects(locks.request(name, {}, callback), "TypeError");
  }
  await rejects(locks.request(name, never, undefined), "TypeError");
});

it("a bad mode rejects with a TypeError", async (name) => {
  for (const mode of ["", "Shared", "both", null, 0, Symbol()])
    await rejects(locks.request(name, { mode }, never), "TypeError");
});

it("a signal that is not an AbortSignal rejects with a TypeError", async (name) => {
  const fakes = [
    { aborted: false, addEventListener() {} },
    Object.create(AbortSignal.prototype),
    new AbortController(),
  ];
  for (const signal of ["text", 1.5, false, null, Symbol(), () => {}, globalThis, ...fakes]) {
    await rejects(locks.request(name, { signal }, never), "TypeError");
  }
});

it("options must be an object, null or undefined", async (name) => {
  for (const options of [1, "shared", true]) await rejects(locks.request(name, options, never), "TypeError");
  const unset = { mode: undefined, signal: undefined, steal: undefined, ifAvailable: undefined };
  for (const options of [null, undefined, {}, unset, () => {}])
    same(await locks.request(name, options, modeOf), "exclusive");
});

it("the default mode is exclusive, and extra arguments are ignored", async (name) => {
  same(await locks.request(name, modeOf), "exclusive");
  same(await locks.request(name, { mode: { toString: () => "shared" } }, modeOf, "extra"), "shared");
});

it("each option is read once, in alphabetical order, after the name", async (name) => {
  const reads = [];
  const options = new Proxy({}, { get: (_, key) => void reads.push(key) });
  const done = locks.request({ toString: () => reads.push("name") && name }, options, () => {});
  equal(reads, ["name", "ifAvailable", "mode", "signal", "steal"]);
  await done;
  same(reads.length, 5);
});

it("an exception while reading the arguments is the rejection", async (name) => {
  const error = new Error("mine");
  const fail = () => {
    throw error;
  };
  same((await reasonOf(locks.request({ toString: fail }, never))).reason, error);
  same((await reasonOf(locks.request(name, new Proxy({}, { get: fail }), never))).reason, error);
});

it("flags are taken for their truth", async (name) => {
  const holder = await held(name);
  same(await locks.request(name, { ifAvailable: "no", steal: 0 }, (lock) => lock), null);
  await holder.release();
});

it("a name that starts with a hyphen is not supported", async (name) => {
  await rejects(locks.request("-", never), "NotSupportedError");
  await rejects(locks.request(`-${name}`, never), "NotSupportedError");
  same(await locks.request(`${name}-`, () => "fine"), "fine");
});

it("the forbidden pairs of options are not supported", async (name) => {
  const { signal } = new AbortController();
  const pairs = [
    { steal: true, ifAvailable: true },
    { steal: true, mode: "shared" },
    { signal, steal: true },
    { signal, ifAvailable: true },
  ];
  for (const options of pairs) await rejects(locks.request(name, options, never), "NotSupportedError");
});

it("types are checked before support, and support before the signal", async (name) => {
  await rejects(locks.request("-", { mode: "both" }, never), "TypeError");
  await rejects(locks.request("-", { signal: AbortSignal.abort() }, never), "NotSupportedError");
  await rejects(locks.request(name, { signal: AbortSignal.abort(), steal: true }, never), "NotSupportedError");
});

it("a name is converted to a string", async () => {
  for (const name of [undefined, null, 12, 12n, [1, 2]])
    same(await locks.request(name, (lock) => lock.name), `${name}`);
  await rejects(locks.request(Symbol(), never), "TypeError");
  await rejects(locks.request(-1, never), "NotSupportedError");
});

it("any string is a name, and no two are confused", async (_, t) => {
  const names = [
    "",
    "\0",
    "a",
    "A",
    "a\0b",
    "a\0c",
    "\ufeff",
    "\ufeffa",
    "\ufffd",
    "\uffff",
    "\ud800",
    "\udc00",
    "\ud801",
  ];
  names.push(
    "\udc00\ud800",
    "\ud800\udc00",
    "\ufffd\ud800x",
    "\u00e9",
    "e\u0301",
    "锁🔒",
    "__proto__",
    '"\\',
    "x".repeat(1000),
  );
  const holders = [];
  for (const name of names) {
    same(await isFree(name), true);
    const holder = await held(name);
    same((await holder.granted).name, name);
    // Native snapshots do not keep lone surrogates.
    if (name.isWellFormed() || !t.native) same((await requestsFor(name)).held.length, 1);
    same(await isFree(name), false);
    holders.push(holder);
  }
  await Promise.all(holders.map((holder) => holder.release()));
});
