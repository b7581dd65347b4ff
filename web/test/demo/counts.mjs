import assert from "node:assert/strict";
import { test } from "node:test";
import { waitFor } from "./driver.mjs";

const outcomes = (events) =>
  events
    .filter(({ kind }) => /completed|skipped|failed/.test(kind))
    .map(({ kind, detail }) => (kind === "skipped" ? detail : kind))
    .sort();

/** The tests of the server's counts, which share five tabs and run in order. */
export function testCounts(suite) {
  const runReport = (runs = 3) => suite.demo.eventsOfRuns("report", runs, () => suite.demo.click("[data-all=report]"));

  test("five tabs opened together make one report, one refresh for each expiry, and one poller", async () => {
    const { demo } = suite;
    assert.equal(await demo.backend(), suite.backend);
    assert.equal(await demo.tabs[0].evaluate(() => isSecureContext), suite.backend === "native");
    const { tallies, events } = await demo.until(
      "a second refresh",
      (room) => room.events.filter(({ job, kind }) => job === "cache" && kind === "completed").length === 2,
    );
    const { triggers, requests, executions } = tallies["report/all"];
    assert.deepEqual({ triggers, requests, executions }, { triggers: 5, requests: 1, executions: 1 });

    assert.equal(tallies["cache/background"].requests, 2);
    assert.equal(tallies["cache/whole"], undefined, "the background counts in a row of the experiment");
    assert.ok(tallies["cache/background"].triggers >= 6);
    const [first, second] = events.filter(({ job, kind }) => job === "cache" && kind === "started");
    assert.ok(second.at - first.at >= 9500, "the second refresh came before the expiry");

    const polls = tallies["orders/poll"];
    const seconds = (Date.now() - events[0].at) / 1000;
    assert.deepEqual([polls.triggers, polls.peak], [5, 1]);
    assert.ok(polls.requests >= 3 && polls.requests <= seconds / 2 + 1, `${polls.requests} polls in ${seconds} s`);

    const shown = await Promise.all(demo.tabs.map((tab) => demo.text(".result[data-value=report]", tab)));
    assert.equal(new Set(shown).size, 1);
    assert.match(shown[0], /^Report 1, for \d{4}-\d\d-\d\d fetched by \w+/);
    for (const tab of demo.tabs) assert.match(await demo.text(".result[data-value=orders]", tab), /^Order \d+/);
    assert.deepEqual(
      demo.tabs.flatMap((tab) => tab.errors),
      [],
    );
  });

  test("polling goes on elsewhere when the leader closes", async () => {
    const { demo } = suite;
    for (const left of [4, 3]) {
      await (await demo.leader()).close();
      const since = Date.now();
      await demo.until("the tab to go", (room) => room.tabs.length === left);
      await demo.logged("orders", "completed", undefined, since + 100);
    }
  });

  test("the report's levels count N together, N in turn, 1 and 1", async () => {
    const { demo } = suite;
    await demo.reset();
    await demo.choose({ paused: true });
    for (const [report, executions, peak] of [
      ["none", 3, 3],
      ["lock", 3, 1],
      ["marker", 1, 1],
      ["all", 1, 1],
    ]) {
      await demo.choose({ report, slow: report === "none" });
      if (report !== "all") await runReport(); // the reset has run that one
      await demo.agreed("report");
      const tally = await demo.tally(`report/${report}`);
      assert.deepEqual([report, tally.triggers, tally.executions, tally.peak], [report, 3, executions, peak]);
    }
    const cells = () =>
      demo.tabs
        .findLast((tab) => !tab.isClosed())
        .$$eval("[data-tally^=report] .executions", (all) => all.map((cell) => cell.textContent).join());
    await demo.tabs.findLast((tab) => !tab.isClosed()).bringToFront();
    await waitFor("the page to show the counts", async () => (await cells()) === "3,3,1,1");
  });

  test("a crash before the marker makes two reports, unless there is a key", async () => {
    const { demo } = suite;
    for (const [report, executions] of [
      ["marker", 2],
      ["all", 1],
    ]) {
      await demo.choose({ report, crash: true });
      // The tab that crashed tries again, and finds it done.
      assert.deepEqual(outcomes(await runReport(4)), ["completed", "done", "done", "failed"]);
      await demo.agreed("report");
      const tally = await demo.tally(`report/${report}-crash`);
      assert.deepEqual([report, tally.requests, tally.executions], [report, 2, executions]);
    }
  });

  test("an expiry makes N fetches with the lock around the fetch alone, and one with it around all", async () => {
    const { demo } = suite;
    for (const cache of ["fetch", "whole"]) {
      await demo.choose({ cache, slow: cache === "fetch" });
      await demo.eventsOfRuns("cache", 3, () => demo.click("[data-here=expire]"));
      await demo.agreed("cache");
    }
    const { tallies } = await demo.room();
    const counts = ["fetch", "whole"].map((cache) => tallies[`cache/${cache}`]);
    assert.deepEqual(
      counts.map(({ triggers, executions, peak }) => [triggers, executions, peak]),
      [
        [3, 3, 1],
        [3, 1, 1],
      ],
    );
  });

  test("readers share the lock, the writer waits for them, and a snapshot shows it", async () => {
    const { demo } = suite;
    await demo.click("[data-all=read]");
    await demo.until("three readers", (room) => room.tallies["document/read"]?.peak === 3);
    await demo.click("[data-here=write]");
    const snapshot = waitFor("a snapshot with the writer", async () => {
      await demo.click("[data-here=query]");
      return /document/.test(await demo.text("#snapshot"));
    });
    // Events of different tabs can reach the server in any order, but a read is counted before it is answered.
    const writing = demo.until("the write to begin", (room) => room.tallies["document/write"]?.requests);
    const [{ tallies }] = await Promise.all([writing, snapshot]);
    assert.equal(tallies["document/read"].executions, 3);
    await demo.logged("write", "completed");
    assert.doesNotMatch(await demo.text("#snapshot"), /Another tab/);
  });
}
