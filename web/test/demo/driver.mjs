import { openTab, sleep, waitFor as waitForOften } from "../harness/index.mjs";

/** Polls less often than the harness's waitFor, since many suites wait at once. */
export const waitFor = (what, check, timeout) => waitForOften(what, async () => (await check()) || sleep(80), timeout);

const none = { triggers: 0, requests: 0, executions: 0, peak: 0 };

/** Waits until a tab has joined the server's feed. It may be in the middle of a navigation. */
export const joined = (tab) =>
  waitFor("the tab to join", () => tab.$eval("#reset", (button) => !button.disabled).catch(() => false), 60_000);

/** What each tab of a room is doing about a job, in the order of the alphabet. */
export const activities = (room, job) =>
  room.tabs
    .map(({ doing }) => doing[job]?.activity ?? "nothing")
    .sort()
    .join();

/** Opens `count` demo tabs together, and returns a driver for them and for the server's counts. */
export async function openDemo(browser, server, url, count, prepare = () => {}) {
  const tabs = [];
  for (let i = 0; i < count; i++) tabs.push(await openTab(browser));
  await Promise.all(tabs.map(prepare));
  await Promise.all(tabs.map((tab) => tab.goto(url)));
  await Promise.all(tabs.map(joined));
  const search = await tabs[0].$eval("#raw", (link) => link.search);
  const open = () => tabs.filter((tab) => !tab.isClosed());

  const demo = {
    tabs,
    open,
    async room() {
      const response = await fetch(`http://127.0.0.1:${server.port}/demo/room${search}`);
      return { events: [], spans: [], ...(await response.json()) };
    },
    tally: async (name) => (await demo.room()).tallies?.[name] ?? none,
    until: (what, check) => waitFor(what, async () => ((room) => check(room) && room)(await demo.room())),
    // A hidden tab gets no frames, which the driver's own click waits for.
    click: (selector, tab = open().at(-1)) =>
      waitFor(`${selector} to be enabled`, () =>
        tab.$eval(selector, (control) => !control.disabled && !control.click()),
      ),
    text: (selector, tab = open().at(-1)) => tab.$eval(selector, (element) => element.textContent),
    backend: (tab = open().at(-1)) => tab.$eval("#backend", (select) => select.value),
    nameOf: async (tab) => (await tab.title()).replace(/★ | · .*/g, ""),

    async leader() {
      const leaders = async () =>
        (await Promise.all(open().map(async (tab) => (await tab.title()).startsWith("★") && tab))).filter(Boolean);
      return waitFor("one leader", async () => ((found) => found.length === 1 && found[0])(await leaders()));
    },

    /** Waits until the lead has moved to the visible tab, which is the last. */
    visibleLeader: () =>
      waitFor("the visible tab to lead", async () => (await demo.leader()) === open().at(-1) && open().at(-1)),

    /** Changes settings by their inputs, and waits until every tab shows them. */
    async choose(settings) {
      for (const [name, value] of Object.entries(settings)) {
        const input = typeof value === "string" ? `[name=${name}][value=${value}]` : `[name=${name}]`;
        const shown = (tab) => tab.$eval(input, (input, on) => input.checked === on, value !== false);
        if (!(await shown(open().at(-1)))) await demo.click(input);
        await demo.until(`${name} to be ${value}`, (room) => room.settings[name] === value);
        for (const tab of open()) await waitFor(`a tab to show ${name}`, () => shown(tab));
      }
    },

    /** Resets, and waits for the report that follows. */
    async reset() {
      const { round } = (await demo.room()).settings;
      await demo.click("#reset");
      await demo.until("the reset", (room) => room.settings.round !== round);
      await demo.loaded();
    },

    /** Waits until all tabs show the same result of a job, with no error, and returns it. */
    agreed: (job, pattern = /fetched by/) =>
      waitFor(`the tabs to agree on a ${job} like ${pattern}`, async () => {
        const texts = new Set(await Promise.all(open().map((tab) => demo.text(`.result[data-value=${job}]`, tab))));
        const [text] = texts;
        return texts.size === 1 && pattern.test(text) && !/Failed/.test(text) && text;
      }),

    shows: (selector, pattern, tab) =>
      waitFor(`${selector} to show ${pattern}`, async () => pattern.test(await demo.text(selector, tab))),
    isDisabled: (selector, tab = open().at(-1)) => tab.$eval(selector, (element) => element.disabled),

    /** Does `act`, and returns the events of `job` from then until `count` runs have ended. */
    async eventsOfRuns(job, count, act) {
      const since = Date.now();
      await act();
      const recent = (room) => room.events.filter((event) => event.at >= since && event.job.match(job));
      const ended = (event) => ["completed", "skipped", "failed"].includes(event.kind);
      return recent(
        await demo.until(`${count} runs of ${job} to end`, (room) => recent(room).filter(ended).length >= count),
      );
    },

    logged: (job, kind, tab, since = 0) =>
      demo.until(`${tab ?? "a tab"} to log ${job} ${kind}`, (room) =>
        room.events.some(
          (event) => event.at >= since && event.job === job && event.kind === kind && (!tab || event.tab === tab),
        ),
      ),

    /** Waits for the report that every tab asks for on loading. */
    loaded: () =>
      demo.until(
        "the first report",
        (room) =>
          room.events.filter((n) => n.job === "report" && /completed|skipped/.test(n.kind)).length >= open().length,
      ),

    close: () => Promise.all(open().map((tab) => tab.close())),
  };
  return demo;
}
