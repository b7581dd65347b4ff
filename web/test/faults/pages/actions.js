// What a page, frame or worker can be told to do. Each step is reported to note().

globalThis.arbiter = new URLSearchParams(location.search).get("arbiter") ?? "/tabonce/ws";
globalThis.fallback = location.hostname === "local.test" ? "local" : "arbiter"; // for Go programs
tabonce.configure({ arbiter });

const aborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));
let release;

async function tickUntil(end) {
  const ticker = setInterval(() => note("tick"), 20);
  await end;
  clearInterval(ticker);
}

globalThis.actions = {
  /** A plain hold, which ticks for as long as its callback runs. */
  hold(name = "lock") {
    const callback = async () => {
      note("granted");
      await tickUntil(
        new Promise((resolve) => {
          release = resolve;
        }),
      );
      note("releasing");
    };
    navigator.locks.request(name, callback).then(
      () => note("released"),
      (error) => note("rejected", error.name),
    );
  },
  holdOwn: () => actions.hold(`${Math.random()}`),
  release: () => release(),

  lead() {
    tabonce
      .lead("leader", async ({ signal }) => {
        note("leading");
        await tickUntil(aborted(signal));
        note("stopped");
      })
      .catch((error) => note("rejected", error.name));
  },
  poll() {
    tabonce.poll("orders", { every: 200 }, () => note("polled")).catch((error) => note("rejected", error.name));
  },

  /** On the local fallback, this stops for good in the task that has begun a transaction. */
  async queryAndHang() {
    await navigator.locks.query();
    const { getAll } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.getAll = function (...args) {
      queueMicrotask(() => {
        for (note("hanging"); ;) Math.random();
      });
      return getAll.apply(this, args);
    };
    navigator.locks.query();
  },

  async holdInGo() {
    await tabonce.run("/holder.wasm");
  },
  block(ms) {
    setTimeout(() => {
      note("blocked");
      for (const end = Date.now() + ms; Date.now() < end;) Math.random();
      note("unblocked");
    });
  },
};
