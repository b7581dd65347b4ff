// The demo's counts, as the server makes them, on native locks and where there are none.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { visit } from "./demo/visit.mjs";
import { launchChromium, startServer, waitFor } from "./harness/index.mjs";

const outcomes = (notes) =>
  notes
    .filter(({ kind }) => /completed|skipped|failed/.test(kind))
    .map(({ kind, detail }) => (kind === "skipped" ? detail : kind))
    .sort();

// Most of the time goes on waiting for the demo's slow API, so the two run side by side.
describe("the demo", { concurrency: true }, () => {
  for (const [origin, backend] of [
    ["https", /native locks$/],
    ["insecure", /the arbiter \(this page has no native locks\)/],
  ]) {
    describe(`at the ${origin} origin`, { concurrency: false }, () => {
      let server, browser, demo;
      before(async () => {
        [server, browser] = await Promise.all([startServer({ lease: 6000 }), launchChromium()]);
        demo = await visit(browser, server, server[origin], 5);
      });
      after(() => Promise.all([browser.close(), server.stop()]));

      const runReport = (tabs = 3) => demo.endings("report", tabs, () => demo.click("[data-all=report]"));

      test("five tabs opened together make one report, one refresh for each expiry, and one poller", async () => {
        assert.match(await demo.text("#backend"), backend);
        assert.equal(await demo.tabs[0].evaluate(() => isSecureContext), origin === "https");
        const { tallies, notes } = await demo.until(
          "a second refresh",
          (room) => room.notes.filter(({ job, kind }) => job === "cache" && kind === "completed").length === 2,
        );
        const { triggers, requests, executions } = tallies["report/all"];
        assert.deepEqual({ triggers, requests, executions }, { triggers: 5, requests: 1, executions: 1 });

        assert.equal(tallies["cache/whole"].requests, 2);
        assert.ok(tallies["cache/whole"].triggers >= 6);
        const [first, second] = notes.filter(({ job, kind }) => job === "cache" && kind === "started");
        assert.ok(second.at - first.at >= 9500, "the second refresh came before the expiry");

        const polls = tallies["orders/poll"];
        const seconds = (Date.now() - notes[0].at) / 1000;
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
        for (const left of [4, 3]) {
          await (await demo.leader()).close();
          const since = Date.now();
          await demo.until("the tab to go", (room) => room.tabs.length === left);
          await demo.noted("orders", "completed", undefined, since + 100);
        }
      });

      test("stopping works while waiting and while leading", async () => {
        const leader = await demo.leader();
        const [follower, heir] = demo.tabs.filter((tab) => !tab.isClosed() && tab !== leader);
        for (const tab of [follower, leader]) {
          await demo.click("#polling", tab);
          await demo.noted("orders", "stopped", await demo.nameOf(tab));
        }
        await waitFor("the last tab to lead", async () => (await demo.leader()) === heir);
        await demo.click("[data-all=poll]");
        await demo.until("all to poll again", (room) => room.tabs.every((tab) => tab.polling));
      });

      test("a hung leader is replaced, and a robbed one queues again", async () => {
        const name = await demo.nameOf(await demo.visibleLeader());
        const since = Date.now();
        await demo.click("[data-all=hang]");
        const { notes } = await demo.noted("orders", "lost", name, since);
        const lost = notes.findLast(({ kind }) => kind === "lost");
        await demo.until("another tab to poll", (room) =>
          room.notes.some(
            (note) => note.at > since && note.job === "orders" && note.kind === "tookOver" && note.tab !== name,
          ),
        );

        // The hidden tab now hands the lead back. A theft in the middle of that would rob nobody.
        await demo.noted("orders", "completed", name, lost.at);
        const theft = Date.now();
        await demo.click("[data-here=steal]");
        await demo.noted("orders", "lost", name, theft);
        await demo.noted("thief", "completed", undefined, theft);
        await demo.noted("orders", "completed", name, theft + 2000);
      });

      test("the report's dial counts N together, N in turn, 1 and 1", async () => {
        await demo.click("#reset");
        await demo.until("the reset", (room) => room.dials.round);
        await demo.dial({ paused: true });
        for (const [report, executions, peak] of [
          ["none", 3, 3],
          ["lock", 3, 1],
          ["marker", 1, 1],
          ["all", 1, 1],
        ]) {
          await demo.dial({ report, slow: report === "none" });
          await runReport();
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
        for (const [report, executions] of [
          ["marker", 2],
          ["all", 1],
        ]) {
          await demo.dial({ report, crash: true });
          assert.deepEqual(outcomes(await runReport()), ["completed", "done", "failed"]);
          const tally = await demo.tally(`report/${report}-crash`);
          assert.deepEqual([report, tally.requests, tally.executions], [report, 2, executions]);
        }
      });

      test("the next day has a report of its own, which a failed run leaves to the next tab", async () => {
        await demo.dial({ crash: false });
        await demo.click("[data-fail=report]");
        assert.deepEqual(outcomes(await demo.endings("report", 3, () => demo.click("#next-day"))), [
          "completed",
          "done",
          "failed",
        ]);
        assert.equal((await demo.tally("report/all")).executions, 2);
      });

      test("a lock around the fetch alone fetches N times, and around it all, once", async () => {
        for (const [cache, fetches] of [
          ["fetch", 3],
          ["whole", 1],
        ]) {
          await demo.dial({ cache, slow: cache === "fetch" });
          const earlier = (await demo.tally(`cache/${cache}`)).executions;
          await demo.endings("cache", 3, () => demo.click("[data-here=expire]"));
          const { executions, peak } = await demo.tally(`cache/${cache}`);
          assert.deepEqual([cache, executions - earlier, peak], [cache, fetches, 1]);
        }
      });

      test("readers share the lock, the writer waits for them, and a snapshot shows it", async () => {
        const notes = await demo.endings(/read|write/, 4, async () => {
          await demo.click("[data-all=read]");
          await demo.until("three readers", (room) => room.tallies["document/read"]?.peak === 3);
          await demo.click("[data-here=write]");
          await waitFor("a snapshot with the writer", async () => {
            await demo.click("[data-here=query]");
            return /document/.test(await demo.text("#snapshot"));
          });
        });
        assert.deepEqual(
          notes
            .filter(({ kind }) => kind !== "waiting")
            .slice(3)
            .map(({ kind }) => kind),
          ["completed", "completed", "completed", "started", "completed"],
        );
        assert.doesNotMatch(await demo.text("#snapshot"), /Another tab/);
      });

      test("a leader that is cut off keeps its lock", async () => {
        await demo.dial({ paused: false });
        const visible = await demo.visibleLeader();
        const [name, since] = [await demo.nameOf(visible), Date.now()];
        await demo.click('[data-cut="15"]', visible);
        await demo.noted("orders", "failed", name, since);
        await demo.noted("orders", "completed", name, since + 15_000);
        assert.equal(await demo.leader(), visible);
      });
    });
  }
});
