// Cut connections, outages and restarts of the arbiter, and sockets that cannot open.

import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { assertKeptUntilReleased, BACK_ENDS, LEASE, openProfile, profileOf, serve } from "./faults/index.mjs";
import { launchChromium, openTab, sleep, startSite, waitFor } from "./harness/index.mjs";

let chromium, server;
before(async () => {
  [chromium, server] = await Promise.all([launchChromium(), serve(LEASE)]);
});
after(() => Promise.all([chromium?.close(), server?.stop()]));

/** Adds to a counter by a read and a later write, which loses counts unless the lock excludes. */
function count(page, times) {
  return page.evaluate(async (n) => {
    const settled = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const opening = indexedDB.open("counter");
    opening.onupgradeneeded = () => opening.result.createObjectStore("counter");
    const db = await settled(opening);
    const store = (mode) => db.transaction("counter", mode, { durability: "relaxed" }).objectStore("counter");
    let last;
    for (let i = 0; i < n; i++) {
      await navigator.locks.request("counter", async () => {
        last = ((await settled(store("readonly").get("n"))) ?? 0) + 1;
        await settled(store("readwrite").put(last, "n"));
      });
    }
    return last;
  }, times);
}

for (const backEnd of BACK_ENDS) {
  test(`four tabs count to 800 on ${backEnd} locks`, async (t) => {
    const profile = await openProfile(t, chromium, server, backEnd);
    const tabs = await Promise.all([1, 2, 3, 4].map(profile.open));
    assert.equal(Math.max(...(await Promise.all(tabs.map((tab) => count(tab.page, 200))))), 800);
    assert.deepEqual(
      tabs.flatMap((tab) => tab.page.errors),
      [],
    );
  });
}

test("no grant is lost, doubled or leaked while connections are cut", async (t) => {
  const profile = await openProfile(t, chromium, server);
  const tabs = await Promise.all([1, 2].map(profile.open));
  await Promise.all(tabs.map((tab) => tab.connected()));
  let cuts = 0;
  const cutter = setInterval(() => tabs[cuts++ % 2].proxy.cut(), 130);
  t.after(() => clearInterval(cutter));
  let total = 0;
  while (tabs.some((tab) => tab.proxy.accepted < 6)) {
    total += 100;
    assert.equal(Math.max(...(await Promise.all(tabs.map((tab) => count(tab.page, 50))))), total);
  }
  clearInterval(cutter);
  assert.deepEqual(await tabs[0].connected(), { held: [], pending: [] });
});

describe("outages", { concurrency: true }, () => {
  for (const fault of ["refuse", "stall"]) {
    test(`a whole browser that is cut off (${fault}) loses nothing, though the waiter is back first`, async (t) => {
      const [holder, waiter] = await (await openProfile(t, chromium, server)).holderAndWaiter();
      await holder.page.bringToFront();
      for (const tab of [holder, waiter]) tab.proxy[fault]();
      await assert.rejects(waiter.tryLock("free"), /unavailable/);
      await sleep(3 * LEASE - 3_000);
      waiter.proxy.heal();
      await waiter.connected();
      holder.proxy.heal();
      await sleep(1.5 * LEASE);
      await assertKeptUntilReleased(holder, waiter);
    });
  }

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    test(`after ${signal} and a restart, holders hold, waiters are served and free names are granted`, async (t) => {
      const own = await serve(LEASE);
      t.after(() => own.stop());
      const [holder, waiter] = await (await openProfile(t, chromium, own)).holderAndWaiter();
      assert.equal(await own.stop(signal), signal === "SIGTERM" ? 0 : null);
      await sleep(1.5 * LEASE);
      await own.start();
      await waiter.connected();
      assert.deepEqual([await waiter.tryLock("free"), await waiter.tryLock("lock")], [true, false]);
      await sleep(1.5 * LEASE);
      await assertKeptUntilReleased(holder, waiter);
    });
  }
});

describe("scopes", () => {
  test("two profiles never block or see each other", async (t) => {
    const other = await launchChromium();
    t.after(() => other.close());
    const tabs = await Promise.all([chromium, other].map((browser) => profileOf(t, browser, server).open()));
    for (const tab of tabs) {
      await tab.act("hold");
      await tab.until("granted");
    }
    const [first, second] = await Promise.all(tabs.map((tab) => tab.connected()));
    assert.deepEqual([first.held.length, second.held.length], [1, 1]);
    assert.notEqual(first.held[0].clientId, second.held[0].clientId);
  });

  test("when site data is cleared, open tabs share the new scope with new tabs", async (t) => {
    const profile = await openProfile(t, chromium, server);
    const [holder, waiter] = await profile.holderAndWaiter();
    const session = await holder.page.createCDPSession();
    await session.send("Storage.clearDataForOrigin", { origin: server.insecure, storageTypes: "indexeddb" });
    await Promise.all([holder.until("rejected"), waiter.until("granted")]);
    const late = await profile.open();
    await late.connected();
    assert.equal(await late.tryLock("lock"), false);
  });
});

describe("a socket that cannot open", () => {
  const ask = async (t, routes) => {
    const site = await startSite(server.port, routes);
    routes["/"] ??= { body: '<script src="/tabonce/tabonce.js"></script>' };
    t.after(site.close);
    const page = await openTab(chromium, site.insecure);
    t.after(() => page.close());
    return page.evaluate(() =>
      navigator.locks.request(`${Math.random()}`, () => "granted").catch((error) => error.message),
    );
  };

  test("names a proxy that drops the Upgrade header", async (t) => {
    assert.match(
      await ask(t, { "/tabonce/ws": (req, res, forward) => forward(req, res) }),
      /must pass on the Upgrade header/,
    );
  });

  test("names a Content-Security-Policy that forbids it", async (t) => {
    const headers = { "Content-Security-Policy": "connect-src 'self'" };
    const body = `<script src="/tabonce/tabonce.js" data-arbiter="ws://other.test:${server.port}/tabonce/ws"></script>`;
    assert.match(await ask(t, { "/": { headers, body } }), /connect-src forbids ws:\/\/other\.test/);
  });

  test("leaves no lifeline behind", async (t) => {
    const site = await startSite(server.port, { "/tabonce/ws": { status: 404 } });
    t.after(site.close);
    const page = await openTab(chromium, `${site.insecure}/tab.html`);
    t.after(() => page.close());
    for (let i = 0; i < 3; i++) await assert.rejects(page.evaluate(() => navigator.locks.query()));
    await waitFor("one database", () => page.evaluate(async () => (await indexedDB.databases()).length === 1));
  });

  test("names a server that wants a sign-in", async (t) => {
    assert.match(await ask(t, { "/tabonce/ws": { status: 401 } }), /refused.*401/);
  });

  test("waits while a proxy says that the arbiter is down", async (t) => {
    let refusals = 3;
    const routes = {
      get "/tabonce/ws"() {
        return refusals-- > 0 ? { status: 502 } : undefined;
      },
    };
    assert.equal(await ask(t, routes), "granted");
    assert.ok(refusals < 0);
  });
});

describe("the arbiter's default URL", () => {
  for (const place of ["srcdoc", "about:blank", "blob"]) {
    test(`is found by a Go program whose address is ${place}`, async (t) => {
      const context = await chromium.createBrowserContext();
      t.after(() => context.close());
      const page = await openTab(context, `${server.insecure}/elsewhere.html`);
      const first = await page.evaluate((where) => {
        const loader = `${origin}/tabonce/tabonce.js`;
        const start = `self.arbiter = self.fallback = ""; self.note = (...args) => (self.parent ?? self).postMessage(args);
          tabonce.run("${origin}/holder.wasm")`;
        let source = window;
        if (where === "blob") {
          const script = `importScripts("${loader}"); tabonce.configure({assets: "${origin}/tabonce/"}); ${start}`;
          source = new Worker(URL.createObjectURL(new Blob([script])));
        } else {
          const html = `<script src="${loader}" onload='${start}'></script>`;
          const frame = document.body.appendChild(document.createElement("iframe"));
          if (where === "srcdoc") frame.srcdoc = html;
          else frame.contentDocument.body.append(frame.contentDocument.createRange().createContextualFragment(html));
        }
        return new Promise((resolve) => source.addEventListener("message", ({ data }) => resolve(data)));
      }, place);
      assert.equal(first[0], "granted", first[1]);
    });
  }
});
