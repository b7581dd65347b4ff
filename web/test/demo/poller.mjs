import assert from "node:assert/strict";
import { test } from "node:test";
import { activities, joined, waitFor } from "./driver.mjs";

const holdsTheLock = ({ activity }) => ["leading", "holding", "hung"].includes(activity);

/** The poller's tests, which share three tabs and run in order. */
export function testPoller(suite) {
  const pollers = (pattern) =>
    suite.demo.until(`the pollers to be ${pattern}`, (room) => pattern.test(activities(room, "orders")));
  const drawn = (selector, count) =>
    waitFor(`${count} of ${selector} to be going on`, async () => {
      const open = (bars) => bars.filter((bar) => bar.style.right === "0%").length;
      return (await suite.demo.open().at(-1).$$eval(`#timeline ${selector}`, open)) === count;
    });
  /** Waits until the visible tab leads and the others wait, and returns it with its name. */
  async function stableLeader() {
    const leader = await suite.demo.visibleLeader();
    await pollers(/^leading(,waiting)+$/);
    return [leader, await suite.demo.nameOf(leader)];
  }

  test("the log has a hang, the takeover and the refused answer, and one holder is drawn", async () => {
    const { demo } = suite;
    const [, name] = await stableLeader();
    await demo.click('[data-fault="orders/hang"]');
    await drawn(".hung", 1);
    await drawn("[data-job=orders] .unlocked", 1);
    assert.notEqual(await demo.nameOf(await demo.leader()), name);
    await demo.shows("#log", /orders late answer refused.*orders took over.*orders hung/);
    const hung = (await demo.logged("orders", "lost", name)).events.findLast(({ kind }) => kind === "hung");
    // The demo only infers the refusal. The library's own sign is that the poll never completes.
    const { events } = await demo.logged("orders", "tookOver", name, hung.at);
    const kinds = events
      .filter(({ at, tab, job }) => at >= hung.at && tab === name && job === "orders")
      .map(({ kind }) => kind);
    assert.ok(!kinds.slice(0, kinds.indexOf("tookOver")).includes("completed"), kinds.join());
  });

  test("Stop works in a hung leader, Pause stops every tab, and a stopped tab stays stopped after it", async () => {
    const { demo } = suite;
    await stableLeader();
    await demo.click('[data-fault="orders/hang"]');
    await pollers(/^hung/);
    await demo.click("#polling");
    await demo.shows("#polling", /Start in this tab/);
    await pollers(/^leading,nothing,waiting$/);

    await demo.choose({ paused: true });
    await pollers(/^nothing,nothing,nothing$/);
    assert.ok(await demo.isDisabled("[data-all=start]"));
    await demo.shows("[data-hint=paused]", /Paused/);
    const since = Date.now();
    await demo.choose({ paused: false });
    await demo.logged("orders", "completed", undefined, since);
    await pollers(/^leading,nothing,waiting$/);
    await demo.click("[data-all=start]");
  });

  test("a follower's Poll now has the leader poll ahead of its schedule", async () => {
    const { demo } = suite;
    const [, name] = await stableLeader();
    // On schedule, two seconds pass between polls. A slow machine may need a few presses to beat that.
    await waitFor("an early poll", async () => {
      const ended = (await demo.logged("orders", "completed", name, Date.now())).events.findLast(
        ({ job, kind }) => job === "orders" && kind === "completed",
      );
      await demo.click("[data-here=pollNow]", demo.tabs[0]);
      const { events } = await demo.logged("orders", "started", name, ended.at);
      return events.findLast(({ job, kind }) => job === "orders" && kind === "started").at - ended.at < 1500;
    });
  });

  test("two steals leave one holder, and a reset clears the timeline", async () => {
    const { demo } = suite;
    const [tab] = await stableLeader();
    await tab.$eval("[data-here=steal]", (button) => [button.click(), button.click()]);
    const { events } = await demo.logged("thief", "completed");
    const robbed = events.find(({ job, kind }) => job === "thief" && kind === "lost");
    await demo.until("the second thief to be drawn for its whole time", ({ spans }) =>
      spans.some(({ job, activity, to }) => job === "thief" && activity === "holding" && to > robbed.at + 1000),
    );

    const reset = Date.now();
    await demo.reset();
    await stableLeader();
    const { spans, tabs } = await demo.room();
    for (const { from } of [...spans, ...tabs.map((tab) => tab.doing.orders)]) assert.ok(from >= reset);
  });

  test("after Back, the waiting tabs are drawn and no alert says that the server is down", async () => {
    const { demo, server, backend } = suite;
    const [tab] = await stableLeader();
    await tab.evaluate(() => {
      self.alerts = [];
      const alert = document.querySelector("#alert");
      new MutationObserver(() => alerts.push(alert.textContent)).observe(alert, { childList: true });
    });
    await tab.goto(`http://other.test:${server.port}/healthz`);
    await pollers(/^leading,waiting$/);
    await tab.goBack();
    await joined(tab);
    await stableLeader();
    await drawn("[data-job=orders] .waiting", 2);
    const alerts = await tab.evaluate(() => self.alerts);
    // On a fallback, another tab's use of IndexedDB may evict the page.
    assert.deepEqual(backend === "native" ? alerts : (alerts ?? []), [], "the page was not cached, or it warned");
    assert.deepEqual(
      (await demo.room()).events.filter(({ kind }) => kind === "lost"),
      [],
    );
  });

  test("a cut is marked, and takes no lock away", async () => {
    const { demo, backend } = suite;
    const [tab, name] = await stableLeader();
    const since = Date.now();
    // This outlasts the tests' lease as the button's 15 s outlast the usual one.
    await tab.$eval('[data-cut="15"]', (button) => Object.assign(button.dataset, { cut: 9 }) && button.click());
    await demo.shows("[data-hint=cut]", /cut off now/);
    assert.equal(await demo.isDisabled("[data-here=steal]"), backend === "arbiter");
    await drawn(".cut", 1);
    await demo.shows("#log", /network cut: 9 s/);
    await demo.shows(".result[data-value=orders]", /cannot be reached/);
    await demo.logged("network", "restored", name, since);
    const { events } = await demo.logged("orders", "completed", name, since + 9000);
    assert.deepEqual(
      events.filter(({ at, kind }) => at > since && kind === "tookOver"),
      [],
    );
    assert.equal(await demo.leader(), tab);
  });

  test("a killed server takes no lock away", async () => {
    const { demo, server } = suite;
    const [, name] = await stableLeader();
    const since = Date.now();
    await server.kill();
    await demo.shows(".result[data-value=orders]", /cannot be reached/);
    await server.start();
    await Promise.all(demo.open().map(joined));
    const { events } = await demo.logged("orders", "completed", name, Date.now());
    assert.deepEqual(
      events.filter(({ at, kind }) => at > since && /lost|tookOver/.test(kind)),
      [],
    );
  });

  test("without the server the leader keeps its star, Stop works, and other controls say why they do not", async () => {
    const { demo, server } = suite;
    const [tab] = await stableLeader();
    await server.kill();
    await demo.shows("#alert", /not answering/);
    await demo.shows(".result[data-value=orders]", /cannot be reached/);
    assert.equal(await demo.leader(), tab);
    assert.deepEqual(await tab.$eval("#next-day", ({ disabled, title }) => [disabled, title]), [
      true,
      "This needs the server.",
    ]);
    await demo.click("#polling");
    await demo.shows("#polling", /Start in this tab/);
    assert.doesNotMatch(`${await tab.title()} ${await demo.text("#tabs")}`, /★/);

    await server.start();
    await pollers(/^leading,nothing,waiting$/);
    await demo.shows("#alert", /^$/);
    await demo.click("#polling");
  });

  test("a leader that reloads or closes is logged as having left, not as having lost its lock", async () => {
    const { demo } = suite;
    for (const leave of [(tab) => tab.reload().then(() => joined(tab)), (tab) => tab.close()]) {
      const [tab, name] = await stableLeader();
      const since = Date.now();
      await leave(tab);
      const { events } = await demo.logged("", "left", name, since);
      assert.deepEqual(
        events.filter(({ at, kind }) => at >= since && kind === "lost"),
        [],
      );
    }
  });

  test("a leader that is robbed during a cut loses its star", async () => {
    const { demo } = suite;
    await stableLeader();
    await demo.click('[data-cut="15"]');
    await demo.shows("[data-hint=cut]", /cut off now/);
    await demo.click("[data-here=steal]", demo.tabs[0]);
    await demo.until(
      "a thief, and no other holder",
      ({ tabs }) =>
        tabs.some(({ doing }) => doing.thief?.activity === "holding") &&
        !tabs.some(({ doing }) => holdsTheLock(doing.orders)),
    );
  });
}
