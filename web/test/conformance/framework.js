// A small test framework for the conformance suite, which runs unchanged in a page and in a worker.

export const cases = [];
export const inPage = typeof document !== "undefined";
export const locks = navigator.locks;

/** Each case gets a fresh name, and a function that registers its clean-ups. */
export const it = (title, body) => cases.push({ title, body });

export function ok(condition, what) {
  if (!condition) throw new Error(`expected ${what}`);
}

export function same(actual, expected) {
  if (!Object.is(actual, expected)) throw new Error(`got ${String(actual)}, expected ${String(expected)}`);
}

export function equal(actual, expected) {
  same(JSON.stringify(actual), JSON.stringify(expected));
}

/** Resolves to {reason}, wrapped because the reason may be a thenable. The promise may be of another realm. */
export function reasonOf(promise) {
  return new Promise((resolve, reject) => {
    promise.then(
      () => reject(new Error("expected a rejection")),
      (reason) => resolve({ reason }),
    );
  });
}

export async function rejects(promise, name, realm = globalThis) {
  const { reason } = await reasonOf(promise);
  same(reason.name, name);
  ok(reason instanceof (name === "TypeError" ? realm.TypeError : realm.DOMException), `${name} of the right class`);
}

export function throwsTypeError(act) {
  try {
    act();
  } catch (error) {
    return ok(error instanceof TypeError, "a TypeError");
  }
  throw new Error("expected an exception");
}

/** A callback that must not be called. It fails the case even if its exception is swallowed. */
export function never() {
  strayCalls++;
  throw new Error("the callback was called");
}
let strayCalls = 0;

/** Requests a lock, and keeps it until release() is called. */
export function hold(name, options = {}, manager = locks) {
  const grant = Promise.withResolvers();
  const end = Promise.withResolvers();
  const done = manager.request(name, options, (lock) => {
    grant.resolve(lock);
    return end.promise;
  });
  done.catch(grant.reject);
  grant.promise.catch(() => {});
  const release = (value) => {
    end.resolve(value);
    return done;
  };
  return { granted: grant.promise, done, release };
}

export async function held(...args) {
  const holder = hold(...args);
  await holder.granted;
  return holder;
}

/** The requests for one name. */
export async function requestsFor(name, manager = locks) {
  const { held, pending } = await manager.query();
  return { held: held.filter((r) => r.name === name), pending: pending.filter((r) => r.name === name) };
}

export async function modes(name) {
  const { held, pending } = await requestsFor(name);
  return [held.map((r) => r.mode), pending.map((r) => r.mode)];
}

export const isFree = (name) => locks.request(name, { ifAvailable: true }, (lock) => lock !== null);

export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 10));
}

export async function runCases(context, announce = () => {}) {
  const results = [];
  for (const { title, body } of cases) {
    announce(title);
    const cleanUps = [];
    const timeout = Promise.withResolvers();
    const timer = setTimeout(timeout.reject, 30_000, new Error("timed out"));
    strayCalls = 0;
    try {
      await Promise.race([
        body(`lock ${Math.random()}`, { ...context, after: (f) => cleanUps.push(f) }),
        timeout.promise,
      ]);
      same(strayCalls, 0);
      results.push({ title });
    } catch (error) {
      // What it has left behind would fail the later cases too, and slowly.
      results.push({ title, error: `${error}\n${error?.stack}` });
      break;
    } finally {
      clearTimeout(timer);
      for (const cleanUp of cleanUps) cleanUp();
    }
  }
  return results;
}
