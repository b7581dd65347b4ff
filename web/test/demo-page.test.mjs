// The demo as a page: who shares what, and how it looks and behaves.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { visit } from "./demo/visit.mjs";
import { launchChromium, openTab, root, sleep, startFront, startServer, waitFor } from "./harness/index.mjs";

let server, browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(), launchChromium()]);
});
after(() => Promise.all([browser.close(), server.stop()]));

async function open(t, url, count = 1, { profile = browser, prepare } = {}) {
  const demo = await visit(profile, server, url, count, prepare);
  t.after(demo.close);
  await demo.loaded();
  return demo;
}
const reportOf = async (demo, tab) =>
  waitFor(
    "the report",
    async () => /^Report \d+, for [\d-]+/.exec(await demo.text(".result[data-value=report]", tab))?.[0],
  );

test("a tab that forces the arbiter shares no job with one on native locks", async (t) => {
  const native = await open(t, `${server.secure}/?user=both`);
  const forced = await open(t, `${server.secure}/?user=both&arbiter`);
  assert.match(await forced.text("#backend"), /the arbiter \(forced\)/);
  assert.equal(await forced.text("#connection"), "Arbiter: connected");
  assert.notEqual(await reportOf(native), await reportOf(forced));
  for (const demo of [native, forced]) assert.equal((await demo.room()).tabs.length, 1);
  await Promise.all([native.leader(), forced.leader()]);
});

test("each user gets one report for the day, whatever the browser or time zone", async (t) => {
  const zones = ["Pacific/Kiritimati", "Pacific/Pago_Pago"];
  const ann = await open(t, `${server.insecure}/?user=a`, 2, { prepare: (tab, i) => tab.emulateTimezone(zones[i]) });
  const profile = await browser.createBrowserContext();
  const elsewhere = await open(t, `${server.insecure}/?user=a`, 1, { profile });
  const other = await open(t, `${server.insecure}/?user=b`, 1, { profile });
  const report = await reportOf(ann, ann.tabs[0]);
  assert.deepEqual([await reportOf(ann, ann.tabs[1]), await reportOf(elsewhere)], [report, report]);
  assert.notEqual(await reportOf(other), report);
  const { requests, executions } = await ann.tally("report/all");
  assert.deepEqual({ requests, executions }, { requests: 2, executions: 1 });
});

test("the buttons open real clients, in a tab and side by side", async (t) => {
  const demo = await open(t, `${server.insecure}/?user=panes`);
  const [tab] = demo.tabs;
  await tab.focus("#side");
  await tab.keyboard.press("Enter");
  await demo.until("three more clients", (room) => room.tabs.length === 4);
  for (const pane of tab.frames().slice(1)) assert.equal(await reportOf(demo, pane), await reportOf(demo));
  await tab.keyboard.press("Enter");
  await demo.until("them to go", (room) => room.tabs.length === 1);

  const opened = browser.waitForTarget((target) => target !== tab.target() && target.url().includes("user=panes"));
  await tab.click("#open");
  const later = await (await opened).page();
  t.after(() => later.close());
  await waitFor("history in the new tab", async () =>
    /report completed/.test(await demo.text("#log", later).catch(() => "")),
  );
  assert.equal((await demo.tally("report/all")).executions, 1);
});

test("it is accessible and fits, light and dark, from phone to desktop", async (t) => {
  const [tab] = (await open(t, `${server.secure}/?user=axe`, 2)).tabs.slice(-1);
  await tab.$$eval("details", (all) => all.map((details) => details.toggleAttribute("open")));
  await tab.evaluate(axe.source);
  for (const [value, width] of [
    ["light", 1400],
    ["dark", 1400],
    ["light", 340],
  ]) {
    await tab.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]);
    await tab.setViewport({ width, height: 900 });
    const { violations, passes } = await tab.evaluate(() => axe.run({ preload: false }));
    assert.ok(passes.length > 20);
    assert.deepEqual(
      violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
    );
    assert.ok(await tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `it overflows at ${width}`);
  }
  assert.deepEqual(tab.errors, []);
});

test("the reason for a skip does not hide the run that follows it", async (t) => {
  const demo = await open(t, `${server.secure}/?user=labels`);
  const [tab] = demo.tabs;
  await tab.setViewport({ width: 340, height: 900 });
  await demo.endings("report", 1, () => demo.click("[data-all=report]"));
  await demo.dial({ report: "none" });
  await demo.endings("report", 1, () => demo.click("[data-all=report]"));
  await tab.waitForSelector("#timeline .unlocked");
  const onTop = await tab.evaluate(() => {
    const bar = document.querySelector("#timeline .unlocked");
    bar.scrollIntoView({ block: "center" });
    const { left, top, height } = bar.getBoundingClientRect();
    const stack = document.elementsFromPoint(left + 1, top + height / 2);
    return stack.filter((each) => each.matches(".unlocked, .skipped")).map((each) => each.className);
  });
  assert.deepEqual(onTop, ["span unlocked", "skipped"]);
});

test("it keeps to its origin and its policy, shows text as text, and stays bounded", async (t) => {
  const markup = "<img src=x> 名前";
  const demo = await open(t, `${server.secure}/?user=${encodeURIComponent(markup)}`);
  const [tab] = demo.tabs;
  const policy = (await fetch(server.secure)).headers.get("Content-Security-Policy");
  assert.match(policy, /^default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self';/);
  await demo.dial({ paused: true });

  const flood = async (round) => {
    for (let i = 0; i < 5; i++) {
      const detail = `${markup} ${round}.${i}`;
      await tab.evaluate((detail) => {
        for (let n = 0; n < 100; n++)
          demo.tell(JSON.stringify({ action: { note: { job: "cache", kind: "failed", detail } } }));
      }, detail);
      await waitFor("the notes to show", async () => (await demo.text("#log")).split(detail).length > 90);
    }
    return tab.$$eval("*", (all) => all.length);
  };
  const [first, second] = [await flood(1), await flood(2)];
  assert.ok(second <= first, `${first} elements grew to ${second}`);
  assert.equal((await demo.room()).notes.length, 400);
  assert.equal(await tab.$("img"), null);
  const origins = await tab.evaluate(() =>
    performance.getEntriesByType("resource").map(({ name }) => new URL(name).origin),
  );
  assert.deepEqual([...new Set(origins)], [server.secure]);
  assert.deepEqual(tab.errors, []);
});

test("a hidden tab draws no timeline, and an idle one does no layout at all", async (t) => {
  const demo = await open(t, `${server.secure}/?user=idle`, 2);
  const [hidden, visible] = demo.tabs;
  assert.equal(await hidden.evaluate(() => document.visibilityState), "hidden");
  const layouts = () => Promise.all(demo.tabs.map(async (tab) => (await tab.metrics()).LayoutCount));
  const busy = await layouts();
  await demo.noted("orders", "completed", undefined, Date.now());
  await demo.dial({ paused: true });
  await demo.until("the jobs to stop", (room) => room.tabs.every((tab) => !tab.polling));
  await waitFor("the page to say so", async () => (await demo.text("#leader", visible)) === "Nobody");
  await sleep(600);
  const idle = await layouts();
  assert.equal(idle[0], busy[0]);
  assert.ok(idle[1] > busy[1]);
  await sleep(2500);
  assert.deepEqual(await layouts(), idle);
});

test("it says when the server is down, and recovers", async (t) => {
  const demo = await open(t, `${server.insecure}/?user=down`, 2);
  await server.kill();
  await waitFor("the warning", async () => /not answering/.test(await demo.text("#alert")));
  await waitFor("the connection state", async () => (await demo.text("#connection")) === "Arbiter: connecting");
  await server.start();
  await demo.until(
    "both tabs and a poll",
    (room) => room.tabs?.length === 2 && room.tallies["orders/poll"]?.executions,
  );
  assert.equal(await demo.text("#alert"), "");
  await demo.leader();
  assert.equal((await demo.tally("report/all")).requests, 0);
});

test("the JavaScript on the cards does each job once", async (t) => {
  const source = readFileSync(join(root, "web/demo/samples.js"), "utf8");
  const front = await startFront(server.port, {
    "/": { body: '<script src="/tabonce/tabonce.js"></script>' },
    "/samples.js": { type: "text/javascript", body: source },
  });
  t.after(front.close);
  const tabs = [await openTab(browser, front.insecure), await openTab(browser, front.insecure)];
  t.after(() => Promise.all(tabs.map((tab) => tab.close())));
  const run = async () => {
    const jobs = await import("/samples.js");
    const call =
      (path) =>
      async (signal, key = "") => {
        const headers = { "Demo-Room": "samples", "Idempotency-Key": key };
        return (
          await fetch(`/demo/api/${path}`, { method: "POST", signal, headers, body: '{"day":"2030-01-01"}' })
        ).json();
      };
    const order = new Promise((show) => jobs.orders(call("orders/poll"), show, AbortSignal.timeout(20_000)));
    return Promise.all([jobs.report("u", "2030-01-01", call("report/all")), jobs.cache(call("cache/whole")), order]);
  };
  const [first, second] = await Promise.all(tabs.map((tab) => tab.evaluate(run)));
  assert.deepEqual(first.slice(0, 2), second.slice(0, 2));
  assert.match(second[2].text, /^Order/);
  const { tallies } = await (await fetch(`${server.secure}/demo/room?room=samples`)).json();
  assert.deepEqual(
    [tallies["report/all"].requests, tallies["cache/whole"].requests, tallies["orders/poll"].peak],
    [1, 1, 1],
  );

  const demo = await open(t, `${server.secure}/?user=cards`);
  const cards = await demo.tabs[0].$$eval("pre", (all) => all.map((pre) => pre.textContent));
  assert.deepEqual(
    cards.map((code) => /\.(once|refresh|poll)\(/i.exec(code)[1]),
    ["Once", "once", "Refresh", "refresh", "Poll", "poll"],
  );
});
