// The differential test: runs a seeded random sequence of calls on navigator.locks, and returns all that could be observed.

/** Mulberry32. */
function generator(seed) {
  let state = seed;
  return (below) => {
    state = (state + 0x6d2b79f5) | 0;
    let t = Math.imul(state ^ (state >>> 15), 1 | state);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return ((t ^ (t >>> 14)) >>> 0) % below;
  };
}

/** Chromium does not let readers in when the writer ahead of them aborts, so keepWriters leaves out such aborts. */
export async function runSequence(seed, rounds, keepWriters) {
  const { locks } = navigator;
  const below = generator(seed);
  const names = ["a", "b", "\ufeff锁"].map((name) => `${seed} ${name}`);
  const requests = [];
  const trace = [];
  let events = [];
  let shared = [];

  function request(options) {
    const id = requests.length;
    const name = names[below(names.length)];
    const [controller, end] = [new AbortController(), Promise.withResolvers()];
    const signal = options.steal || options.ifAvailable ? undefined : controller.signal;
    const callback = (lock) => {
      events.push(`${id} called with ${JSON.stringify(lock && [lock.name, lock.mode])}`);
      return end.promise.then((fail) => (fail ? Promise.reject(`thrown by ${id}`) : `value of ${id}`));
    };
    const done = locks.request(name, { ...options, signal }, callback).then(
      (value) => events.push(`${id} resolved to ${value}`),
      (reason) => events.push(`${id} rejected with ${reason.name ?? reason}`),
    );
    const kept = () => keepWriters && options.mode === "exclusive" && shared.includes(name);
    requests.push({ done, release: end.resolve, abort: () => kept() || controller.abort(`abort of ${id}`) });
  }

  // Only within a name is the order of a snapshot specified.
  const describe = (list) =>
    names.map((name) =>
      list
        .filter((r) => r.name === name)
        .map((r) => r.mode[0])
        .join(""),
    );
  const query = () => locks.query().then(({ held, pending }) => `held ${describe(held)} pending ${describe(pending)}`);

  const mode = () => (below(2) ? "shared" : "exclusive");
  const recent = () => requests.at(-1 - below(8));
  const starts = [
    () => request({ mode: mode() }),
    () => request({ mode: mode() }),
    () => request({ mode: mode() }),
    () => request({ mode: mode(), ifAvailable: true }),
    () => request({ mode: below(8) ? "exclusive" : "shared", steal: true }),
    () => void query().then((snapshot) => events.push(snapshot)),
  ];
  const ends = [() => recent()?.release(false), () => recent()?.release(true), () => recent()?.abort()];

  async function untilQuiet() {
    for (let quiet = 0; quiet < 2;) {
      const before = events.length;
      shared = (await locks.query()).held.filter((r) => r.mode === "shared").map((r) => r.name);
      quiet = events.length === before ? quiet + 1 : 0;
    }
    // How a request's promise and another's callback interleave is not specified; the order of grants is.
    const grants = events.filter((event) => event.includes("called with ["));
    trace.push({ grants, events: events.sort(), state: await query() });
    events = [];
  }

  for (let round = 0; round < rounds; round++) {
    // Requests and queries can be made in a burst. A release or abort would race with them, also on native locks.
    if (below(5) < 2) for (let n = below(3); n >= 0; n--) starts[below(starts.length)]();
    else ends[below(ends.length)]();
    await untilQuiet();
  }
  for (const { release } of requests) release(false);
  await Promise.all(requests.map(({ done }) => done));
  trace.push({ events: events.sort(), state: await query() });
  return trace;
}
