// What a page, frame or worker can be told to do. Each step is reported to note().

globalThis.arbiter = new URLSearchParams(location.search).get("arbiter") ?? "/tabonce/ws";
tabonce.configure({ arbiter });

const aborted = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));
let release;

globalThis.actions = {
  /** A plain hold, which ticks for as long as its callback runs. */
  hold() {
    const callback = async () => {
      note("granted");
      const ticker = setInterval(() => note("tick"), 20);
      await new Promise((resolve) => {
        release = resolve;
      });
      clearInterval(ticker);
      note("releasing");
    };
    navigator.locks.request("lock", callback).then(
      () => note("released"),
      (error) => note("rejected", error.name),
    );
  },
  release: () => release(),

  lead() {
    tabonce
      .lead("leader", async ({ signal }) => {
        note("leading");
        await aborted(signal);
        note("stopped");
      })
      .catch((error) => note("rejected", error.name));
  },
  poll() {
    tabonce.poll("orders", { every: 200 }, () => note("polled")).catch((error) => note("rejected", error.name));
  },

  async holdInGo() {
    await tabonce.run("/holder.wasm");
  },
  block(ms) {
    setTimeout(() => {
      note("blocked");
      for (const end = Date.now() + ms; Date.now() < end; ) Math.random();
      note("unblocked");
    });
  },
};
