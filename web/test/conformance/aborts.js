import { equal, held, hold, isFree, it, locks, modes, never, reasonOf, rejects, same } from "./framework.js";

it("a signal that has already aborted rejects with its reason", async (name, t) => {
  await rejects(locks.request(name, { signal: AbortSignal.abort() }, never), "AbortError");
  // WebKit's own locks depart from the spec here: they reject with a new AbortError.
  if (t.native && t.browser === "webkit") return;
  for (const reason of [undefined, null, "text", { mine: true }]) {
    const signal = AbortSignal.abort(reason);
    same((await reasonOf(locks.request(name, { signal }, never))).reason, signal.reason);
  }
});

it("an abort straight after request wins on a free lock", async (name) => {
  for (const reason of [undefined, "text"]) {
    const controller = new AbortController();
    const done = locks.request(name, { signal: controller.signal }, never);
    controller.abort(reason);
    same((await reasonOf(done)).reason, controller.signal.reason);
    same(await locks.request(name, () => "free"), "free");
  }
});

it("an abort takes a waiter out of the queue", async (name) => {
  const holder = await held(name);
  const controller = new AbortController();
  const done = locks.request(name, { signal: controller.signal }, never);
  equal(await modes(name), [["exclusive"], ["exclusive"]]);
  const reason = new Error("mine");
  controller.abort(reason);
  same((await reasonOf(done)).reason, reason);
  equal(await modes(name), [["exclusive"], []]);
  await holder.release();
});

it("a timeout signal ends the wait", async (name) => {
  const holder = await held(name);
  await rejects(locks.request(name, { signal: AbortSignal.timeout(10) }, never), "TimeoutError");
  await holder.release();
});

it("aborting a writer lets in the readers behind it", async (name, t) => {
  const controller = new AbortController();
  const first = await held(name, { mode: "shared" });
  const writer = rejects(locks.request(name, { signal: controller.signal }, never), "AbortError");
  const second = hold(name, { mode: "shared" });
  equal(await modes(name), [["shared"], ["exclusive", "shared"]]);
  controller.abort();
  // Chromium's own locks depart from the spec here: they wait for the next release.
  if (t.native && t.browser === "chromium") await first.release();
  await Promise.all([writer, second.granted]);
  await Promise.all([first.release(), second.release()]);
});

it("one signal aborts several requests", async (name) => {
  const holder = await held(name);
  const controller = new AbortController();
  const waiters = [1, 2, 3].map(() => rejects(locks.request(name, { signal: controller.signal }, never), "AbortError"));
  controller.abort();
  await Promise.all([...waiters, holder.release()]);
});

it("an abort is ignored once the callback has started", async (name) => {
  const controller = new AbortController();
  const value = await locks.request(name, { signal: controller.signal }, async () => {
    controller.abort();
    return isFree(name);
  });
  same(value, false);
});

it("an abort is ignored between the callback's end and the request's", async (name) => {
  const controller = new AbortController();
  const holder = await held(name, { signal: controller.signal });
  const done = holder.release("value");
  controller.abort();
  same(await done, "value");
});

it("a signal that never aborts changes nothing, and its holder can be robbed", async (name) => {
  const holder = await held(name, { signal: new AbortController().signal });
  await locks.request(name, { steal: true }, () => rejects(holder.done, "AbortError"));
});

it("listeners can neither fake an abort nor stop one", async (name) => {
  const holder = await held(name);
  const controller = new AbortController();
  const { signal } = controller;
  const done = locks.request(name, { signal }, never);
  signal.dispatchEvent(new Event("abort"));
  equal(await modes(name), [["exclusive"], ["exclusive"]]);
  signal.addEventListener("abort", (event) => event.stopImmediatePropagation());
  const later = locks.request(name, { signal }, never);
  controller.abort();
  await Promise.all([rejects(done, "AbortError"), rejects(later, "AbortError")]);
  await holder.release();
});

it("an abort listener finds the request gone", async (name) => {
  const holder = await held(name, { mode: "shared" });
  const controller = new AbortController();
  const { signal } = controller;
  const done = locks.request(name, { signal }, never);
  const seen = new Promise((resolve) => signal.addEventListener("abort", () => resolve(modes(name))));
  await modes(name);
  controller.abort();
  await rejects(done, "AbortError");
  equal(await seen, [["shared"], []]);
  await holder.release();
});
