import { openTab, waitFor } from "../harness/index.mjs";

const none = { triggers: 0, requests: 0, executions: 0, peak: 0, byTab: {} };

/** Opens `count` demo tabs together, and gives the means to drive them and to ask the server. */
export async function visit(browser, server, url, count, prepare = () => {}) {
  const tabs = [];
  for (let i = 0; i < count; i++) tabs.push(await openTab(browser));
  await Promise.all(tabs.map(prepare));
  await Promise.all(tabs.map((tab) => tab.goto(url)));
  await Promise.all(
    tabs.map((tab) => waitFor("the tab to be named", async () => (await tab.title()).includes("·"), 60_000)),
  );
  const search = await tabs[0].$eval("#raw", (link) => link.search);
  const open = () => tabs.filter((tab) => !tab.isClosed());

  const demo = {
    tabs,
    async room() {
      const response = await fetch(`http://127.0.0.1:${server.port}/demo/room${search}`);
      return { notes: [], ...(await response.json()) };
    },
    tally: async (name) => (await demo.room()).tallies?.[name] ?? none,
    until: (what, check) => waitFor(what, async () => ((room) => check(room) && room)(await demo.room())),
    // A hidden tab gets no frames, which the driver's own click waits for.
    click: (selector, tab = open().at(-1)) => tab.$eval(selector, (element) => element.click()),
    text: (selector, tab = open().at(-1)) => tab.$eval(selector, (element) => element.textContent),
    nameOf: async (tab) => (await tab.title()).replace(/★ | · .*/g, ""),

    async leader() {
      const leaders = async () =>
        (await Promise.all(open().map(async (tab) => (await tab.title()).startsWith("★") && tab))).filter(Boolean);
      return waitFor("one leader", async () => ((found) => found.length === 1 && found[0])(await leaders()));
    },

    /** Waits until the lead has come to rest in the visible tab, which is the last. */
    visibleLeader: () =>
      waitFor("the visible tab to lead", async () => (await demo.leader()) === open().at(-1) && open().at(-1)),

    /** Sets dials by their inputs, and waits until the server has them. */
    async dial(dials) {
      for (const [name, value] of Object.entries(dials)) {
        if ((await demo.room()).dials[name] === value) continue;
        // The page may not have drawn the last change yet, so a bare click could toggle the wrong way.
        await open()
          .at(-1)
          .evaluate(
            (selector, checked) => {
              const input = document.querySelector(selector);
              input.checked = !checked;
              input.click();
            },
            typeof value === "string" ? `[name=${name}][value=${value}]` : `[name=${name}]`,
            value !== false,
          );
        await demo.until(`${name} to be ${value}`, (room) => room.dials[name] === value);
      }
    },

    /** Does `act`, and returns the notes of `job` from then until `count` runs have ended. */
    async endings(job, count, act) {
      const since = Date.now();
      await act();
      const recent = (room) => room.notes.filter((note) => note.at >= since && note.job.match(job));
      const ended = (note) => ["completed", "skipped", "failed"].includes(note.kind);
      return recent(
        await demo.until(`${count} runs of ${job} to end`, (room) => recent(room).filter(ended).length >= count),
      );
    },

    noted: (job, kind, tab, since = 0) =>
      demo.until(`${tab ?? "a tab"} to note ${job} ${kind}`, (room) =>
        room.notes.some(
          (note) => note.at >= since && note.job === job && note.kind === kind && (!tab || note.tab === tab),
        ),
      ),

    /** Waits for the report that every tab asks for on loading. */
    loaded: () =>
      demo.until(
        "the first report",
        (room) => room.notes.filter((n) => n.job === "report" && /completed|skipped/.test(n.kind)).length >= count,
      ),

    close: () => Promise.all(open().map((tab) => tab.close())),
  };
  return demo;
}
