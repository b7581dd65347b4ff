// The demo's page: which tabs share jobs, and its controls, layout and accessibility.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import axe from "axe-core";
import { activities, joined, openDemo } from "./demo/driver.mjs";
import { launchChromium, openTab, sleep, startServer, startSite, waitFor } from "./harness/index.mjs";

let server, browser;
before(async () => {
  [server, browser] = await Promise.all([startServer(), launchChromium()]);
});
after(() => Promise.all([browser.close(), server.stop()]));

async function open(t, url, count = 1, { profile = browser, prepare } = {}) {
  const demo = await openDemo(profile, server, url, count, prepare);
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
  assert.deepEqual([await native.backend(), await forced.backend()], ["native", "arbiter"]);
  assert.equal(await forced.text("#user"), "User: both");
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

test("a user whose name is too long is told so", async (t) => {
  const tab = await openTab(browser, `${server.secure}/?user=${"x".repeat(600)}`);
  t.after(() => tab.close());
  const alert = await waitFor("the reason", () => tab.$eval("#alert", (alert) => alert.textContent));
  assert.match(alert, /the user in the address has more than 400 bytes/);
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

  const popups = [];
  tab.once("popup", (popup) => popups.push(popup));
  await tab.click("#open");
  const later = await waitFor("the new tab", () => popups[0]);
  t.after(() => later.close());
  await waitFor("history in the new tab", async () =>
    /report completed/.test(await demo.text("#log", later).catch(() => "")),
  );
  assert.equal((await demo.tally("report/all")).executions, 1);
});

test("it is accessible and fits, light and dark, from phone to desktop", async (t) => {
  const [tab] = (await open(t, `${server.secure}/?user=axe`, 2)).tabs.slice(-1);
  await tab.$$eval("details", (all) => all.map((details) => details.toggleAttribute("open", true)));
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
    const isTiny = (each) => each.textContent && Number.parseFloat(getComputedStyle(each).fontSize) < 12;
    const tiny = await tab.evaluate(
      `[...document.querySelectorAll("body *")].filter(${isTiny}).map((each) => each.outerHTML)`,
    );
    assert.deepEqual(tiny, []);
  }
  assert.deepEqual(tab.errors, []);
});

test("on a phone the timeline is in sight of each button, and its marks are whole and apart", async (t) => {
  const demo = await open(t, `${server.secure}/?user=marks`);
  const [tab] = demo.tabs;
  await tab.setViewport({ width: 340, height: 700 });
  for (let i = 0; i < 5; i++) await demo.eventsOfRuns("report", 1, () => demo.click("[data-all=report]"));
  await demo.logged("orders", "completed", undefined, Date.now());
  const faults = await tab.evaluate(() => {
    const box = (element) => element.getBoundingClientRect();
    const found = [];
    for (const button of document.querySelectorAll(".jobs button")) {
      button.scrollIntoView({ block: "center" });
      const { top, bottom } = box(document.querySelector("#timeline"));
      if (top < box(button).bottom || bottom > innerHeight) found.push(`no timeline at ${button.textContent}`);
    }
    for (const track of document.querySelectorAll(".track")) {
      let edge = box(track).left;
      const marks = [...track.querySelectorAll("b")].map(box).sort((a, b) => a.left - b.left);
      for (const { left, right } of marks) {
        if (left < edge - 0.5 || right > box(track).right + 0.5) found.push(`a covered mark in ${track.dataset.job}`);
        edge = right;
      }
      if (marks.length === 0) found.push(`no mark in ${track.dataset.job}`);
    }
    return found;
  });
  assert.deepEqual(faults, []);
});

test("one control switches all tabs, matches the back end after Back, and explains a refusal", async (t) => {
  const profile = await browser.createBrowserContext();
  t.after(() => profile.close());
  const demo = await openDemo(profile, server, server.secure, 2);
  const [other, tab] = demo.tabs;
  const uses = (tab, backend, kind = backend) =>
    waitFor(`a tab on ${backend}`, async () => {
      await joined(tab);
      const room = await tab.$eval("#raw", (link) => link.search).catch(() => "");
      return room.endsWith(kind) && (await demo.backend(tab)) === backend;
    });
  const pick = (backend) => Promise.all([tab.waitForNavigation(), tab.select("#backend", backend)]);

  await pick("arbiter");
  await Promise.all(demo.tabs.map((tab) => uses(tab, "arbiter", "server")));
  await tab.goBack();
  await uses(tab, "native");
  await pick("local");
  await Promise.all(demo.tabs.map((tab) => uses(tab, "local")));

  await tab.goto(`${server.secure}/?backend=arbiter`);
  await demo.shows("#alert", /"fallback".*switches all tabs/, tab);
  await other.close();
  await uses(tab, "arbiter", "server");
  assert.equal(await demo.text("#alert", tab), "");
});

test("it keeps to its origin and its policy, shows text as text, and stays bounded", async (t) => {
  const markup = "<img src=x> 名前";
  const demo = await open(t, `${server.secure}/?user=${encodeURIComponent(markup)}`);
  const [tab] = demo.tabs;
  const policy = (await fetch(server.secure)).headers.get("Content-Security-Policy");
  assert.match(policy, /^default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self';/);
  await demo.choose({ paused: true });

  const flood = async (round) => {
    for (let i = 0; i < 5; i++) {
      const detail = `${markup} ${round}.${i}`;
      await tab.evaluate((detail) => {
        for (let n = 0; n < 100; n++)
          demo.send(JSON.stringify({ action: { event: { job: "cache", kind: "failed", detail } } }));
      }, detail);
      await waitFor("the events to show", async () => (await demo.text("#log")).split(detail).length > 90);
    }
    // What a track shows depends on how long the events took. Its width bounds that.
    return tab.$$eval(":not(.track *)", (all) => all.length);
  };
  const [first, second] = [await flood(1), await flood(2)];
  assert.ok(second <= first, `${first} elements grew to ${second}`);
  assert.equal((await demo.room()).events.length, 400);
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
  await demo.logged("orders", "completed", undefined, Date.now());
  await demo.choose({ paused: true });
  await demo.until("the jobs to stop", (room) => activities(room, "orders") === "nothing,nothing");
  await waitFor("the page to say so", async () => (await demo.text("#leader", visible)) === "Nobody");
  // The last events of the jobs may still be on their way to the page.
  const idle = await waitFor("longer than a poll's interval with no layout", async () => {
    const before = await layouts();
    await sleep(2500);
    return isDeepStrictEqual(await layouts(), before) && before;
  });
  assert.equal(idle[0], busy[0]);
  assert.ok(idle[1] > busy[1]);
});

test("the JavaScript on the cards does each job once", async (t) => {
  const [card] = (await open(t, `${server.secure}/?user=cards`)).tabs;
  const samples = await card.$$eval("pre", (all) => all.map((pre) => pre.textContent));
  assert.deepEqual(
    samples.map((code) => /\.(once|refresh|poll)\(/i.exec(code)[1]),
    ["once", "Once", "refresh", "Refresh", "poll", "Poll"],
  );
  let answers = 0;
  const count = (_, response) => response.end(`${++answers}`);
  const reports = `/api/reports/${new Date().toISOString().slice(0, 10)}`;
  const site = await startSite(server.port, {
    "/": { body: '<script src="/tabonce/tabonce.js"></script>' },
    "/pasted.js": { type: "text/javascript", body: samples.filter((_, i) => i % 2 === 0).join("\n") },
    [reports]: count,
    "/api/rate": count,
    "/api/orders": count,
  });
  t.after(site.close);
  const tabs = [await openTab(browser, site.insecure), await openTab(browser, site.insecure)];
  t.after(() => Promise.all(tabs.map((tab) => tab.close())));
  const run = async () => {
    const { dailyReport, rate, pollOrders, watchOrders, pollNow } = await import("/pasted.js");
    pollOrders(new AbortController().signal);
    const results = await Promise.all([dailyReport("u"), rate(), new Promise(watchOrders)]);
    await pollNow();
    return results;
  };
  const [first, second] = await Promise.all(tabs.map((tab) => tab.evaluate(run)));
  assert.deepEqual(first.slice(0, 2), second.slice(0, 2));
  assert.ok([...first, ...second].every(Number.isInteger));
  assert.deepEqual(site.requests.filter((path) => path === reports || path === "/api/rate").sort(), [
    "/api/rate",
    reports,
  ]);
});
