import assert from "node:assert/strict";
import { test } from "node:test";
import { joined, waitFor } from "./driver.mjs";

const dayLength = 24 * 3600 * 1000;
const reportFor = (days) =>
  new RegExp(`^Report \\d+, for ${new Date(Date.now() + days * dayLength).toISOString().slice(0, 10)}`);
const numberOf = (report) => Number(/\d+/.exec(report)[0]);

/** The report's tests, which share three tabs and run in order. */
export function testReport(suite) {
  const result = ".result[data-value=report]";

  async function nextDay() {
    const { days } = (await suite.demo.room()).settings;
    await suite.demo.click("#next-day");
    return suite.demo.agreed("report", reportFor(days + 1));
  }
  async function reload(tab) {
    await tab.reload();
    await joined(tab);
    await suite.demo.logged("report", "skipped", await suite.demo.nameOf(tab));
  }
  async function start() {
    await suite.server.start();
    await Promise.all(suite.demo.open().map(joined));
  }
  async function kill() {
    await suite.server.kill();
    for (const tab of suite.demo.open()) await suite.demo.shows("#alert", /not answering/, tab);
  }

  test("a fault that is armed says so, and every tab ends on the new report after it", async () => {
    const { demo, backend } = suite;
    assert.equal(await demo.backend(), backend);
    await demo.agreed("report", reportFor(0));
    await demo.click('[data-fault="report/fail"]');
    await demo.eventsOfRuns("report", 3, () => demo.click("[data-all=report]"));
    for (const tab of demo.tabs) await demo.shows('[data-hint="report/fail"]', /will fail.*Next day/, tab);
    await nextDay();
    await demo.logged("report", "failed");
    assert.equal(await demo.text('[data-hint="report/fail"]'), "");
    const { requests, executions } = await demo.tally("report/all");
    assert.deepEqual({ requests, executions }, { requests: 3, executions: 2 });
  });

  test("a tab that reloads after a crash, or at another level, shows the others' report", async () => {
    const { demo } = suite;
    await demo.choose({ crash: true });
    const report = await nextDay();
    await reload(demo.tabs[0]);
    assert.equal(await demo.agreed("report"), report);
    await demo.choose({ report: "none" });
    await demo.shows("[data-hint=crash]", /nothing crashes/);
    await reload(demo.tabs[1]);
    assert.equal(await demo.agreed("report"), report);
    assert.equal((await demo.tally("report/none")).requests, 0);
    await demo.choose({ report: "all", crash: false });
    assert.equal(numberOf(await nextDay()), numberOf(report) + 1);
  });

  test("a reset brings today's report, and leaves nothing armed", async () => {
    const { demo } = suite;
    await demo.choose({ paused: true });
    await demo.until("the pollers to stop", (room) => room.tabs.every((tab) => !tab.doing.orders));
    await demo.click('[data-fault="orders/hang"]');
    await demo.click('[data-fault="report/fail"]');
    await demo.shows('[data-hint="orders/hang"]', /will hang, once a tab leads/);
    await demo.reset();
    const report = await demo.agreed("report", reportFor(0));
    await reload(demo.tabs[0]);
    assert.equal(await demo.agreed("report"), report);
    const { events } = await demo.logged("orders", "completed");
    assert.deepEqual(
      events.filter(({ kind }) => kind === "hung" || kind === "failed"),
      [],
    );
  });

  test("the day, the level and the counts outlive the server", async () => {
    const { demo } = suite;
    await demo.choose({ report: "marker" });
    const report = await nextDay();
    await kill();
    await start();
    assert.equal(await demo.agreed("report"), report);
    await demo.click("#next-day");
    assert.equal(numberOf(await demo.agreed("report", reportFor(2))), numberOf(report) + 1);
    assert.equal((await demo.tally("report/marker")).executions, 2);
  });

  test("if the server dies during a report, the error shows, and the report is made when the server is back", async () => {
    const { demo } = suite;
    await demo.choose({ report: "all", slow: true });
    const before = await demo.tally("report/all");
    await demo.click("#next-day");
    await demo.until("the request", (room) => room.tallies["report/all"].requests > before.requests);
    await kill();
    await Promise.any(
      demo.tabs.map((tab) => demo.shows(result, /No report yet.*cannot be reached. Trying again/, tab)),
    );
    await start();
    await demo.choose({ slow: false });
    await demo.agreed("report", reportFor(3));
    assert.equal((await demo.tally("report/all")).executions, before.executions + 1);
  });

  test("midnight brings that day's report, and Next day the one after", async () => {
    const { demo } = suite;
    const skipADay = (dayLength) => {
      const RealDate = Date;
      globalThis.Date = class extends RealDate {
        constructor(time = Date.now()) {
          super(time);
        }
        static now = () => RealDate.now() + dayLength;
      };
    };
    await Promise.all(demo.tabs.map((tab) => tab.evaluate(skipADay, dayLength)));
    await demo.agreed("report", reportFor(4));
    await demo.click("#next-day");
    await demo.agreed("report", reportFor(5));
  });

  test("a tab that is alone tries again after a failure and after a crash", async () => {
    const { demo } = suite;
    await Promise.all(demo.tabs.slice(0, -1).map((tab) => tab.close()));
    await demo.click('[data-fault="report/fail"]');
    await demo.click("#next-day");
    await demo.agreed("report", reportFor(6));
    await demo.choose({ report: "marker", crash: true });
    await demo.click("#next-day");
    await demo.agreed("report", reportFor(7));
    assert.equal((await demo.tally("report/marker-crash")).executions, 2);
  });

  test("a tab that is alone says that nobody can take over from a hang", async () => {
    const { demo } = suite;
    await demo.shows("[data-hint=alone]", /late answer is accepted. Open another tab/);
    await demo.click('[data-fault="orders/hang"]');
    const { events } = await demo.logged("orders", "late");
    await demo.logged("orders", "completed", undefined, events.findLast(({ kind }) => kind === "late").at);
  });

  test("Poll now is off while no tab polls", async () => {
    const { demo } = suite;
    await demo.click("#polling");
    await waitFor("Poll now to be off", () => demo.isDisabled("[data-here=pollNow]"));
  });
}
