// examples/chat in three tabs, and tabonce/react, both as a user of the npm package has them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import react from "@vitejs/plugin-react";
import { renderToString } from "react-dom/server";
import * as vite from "vite";
import { createBackEnd } from "../../examples/chat/server.js";
import { ORIGINS, setUpFixture, storedText } from "./fixture/index.mjs";
import { crash, freePort, origins, root, setLifecycle, startSite, tempDir, waitFor } from "./harness/index.mjs";
import { example, installPackage, sh } from "./install/steps.mjs";

// Or Vite's preview would set it to production, which turns off StrictMode and hot reloading.
process.env.NODE_ENV = "development";

const fixture = setUpFixture();
const home = tempDir();
const settings = { configFile: false, logLevel: "error", plugins: [react()] };
const proxyTo = (port) => ({ target: `http://127.0.0.1:${port}`, ws: true });

before(async () => {
  cpSync(example("chat"), home, { recursive: true, filter: (path) => !/chat.node_modules/.test(path) });
  cpSync(join(root, "web/test/react"), join(home, "react"), { recursive: true });
  appendFileSync(
    join(home, "src/main.tsx"),
    `import { configure } from "tabonce";
    if (location.hostname === "local.test") configure({ fallback: "local" });`,
  );
  await installPackage(home);
  for (const name of ["react", "react-dom", "vite", "@vitejs", "@types"]) {
    symlinkSync(join(root, "node_modules", name), join(home, "node_modules", name));
  }
});

test("the types hold for the example, and say what JSON does to a value", async () => {
  cpSync(join(home, "react/types.ts"), join(home, "src/types.ts"));
  await sh(root, `npx tsc -p "${home}"`);
});

async function submit(tab, name, text) {
  // React may render only after the page's load event.
  await waitFor(`the ${name} field`, () => tab.evaluate((name) => document.getElementsByName(name).length, name));
  const fillIn = (input, text) => Object.assign(input, { value: text }).form.requestSubmit();
  await tab.$eval(`[name=${name}]`, fillIn, text);
}
const shows = (tab, text) =>
  waitFor(`a tab to show "${text}"`, () => tab.evaluate((text) => document.body.textContent.includes(text), text));
const allShow = (tabs, text) => Promise.all(tabs.map((tab) => shows(tab, text)));
const list = (tab, id) => tab.$$eval(`#${id} li`, (items) => items.map((item) => item.textContent));

async function addNote(tab, text) {
  await submit(tab, "note", text);
  await waitFor("the note to be stored", () => tab.evaluate(() => !document.querySelector("[aria-busy=true]")));
}

/** A route that lets the back end do its work, and keeps the answer from the page. */
const unanswered = (done) => (req, res, forward) =>
  forward(req, Object.assign(res, { writeHead: () => done() ?? sink }));
const sink = { on: () => sink, once: () => sink, emit() {}, write: () => true, end() {} };

let built;

/** Three tabs that alice has signed in to. */
async function openApp(t, origin, backEndSettings) {
  built ??= sh(home, `node "${root}/node_modules/vite/bin/vite.js" build`, { NODE_ENV: "production" });
  await built;
  const backEnd = createBackEnd(backEndSettings);
  await once(backEnd.server.listen(0, "127.0.0.1"), "listening");
  const proxy = { "/api": proxyTo(backEnd.server.address().port), "/tabonce/ws": proxyTo(fixture.server.port) };
  const preview = { host: "127.0.0.1", port: await freePort(), allowedHosts: true, proxy };
  const app = await vite.preview({ configFile: false, logLevel: "silent", root: home, preview });
  const site = await startSite(app.httpServer.address().port);
  t.after(() => Promise.all([site.close(), app.close(), backEnd.server.close()]));

  const tabs = await fixture.tabs(t, site[origin], 3);
  await submit(tabs[0], "user", "alice");
  await allShow(tabs, "socket is connected");
  const rotations = () => [...backEnd.refreshTokens.values()].filter((grant) => grant.usedWith).length;
  return { ...backEnd, tabs, site, rotations, alice: backEnd.users.get("alice"), url: site[origin] };
}

for (const [backend, origin] of Object.entries(ORIGINS)) {
  describe(`the example on ${backend} locks`, { concurrency: 2 }, () => {
    // It waits out the time limits of the frozen tab's rotation, so it runs on one back end only.
    if (backend === "local") {
      test("sends a note though the outbox's leader is frozen while it waits for a token", async (t) => {
        const { tabs, site, accessTokens, alice, url } = await openApp(t, origin);
        const [leader, ...others] = tabs;
        await Promise.all(others.map((tab) => tab.close()));
        await addNote(leader, "first");
        await shows(leader, "first");
        const rotating = new Promise((resolve) => (site.routes["/api/token"] = resolve));
        accessTokens.clear();
        await addNote(leader, "second");
        await rotating;
        await setLifecycle(leader, "frozen");
        delete site.routes["/api/token"];
        await fixture.tab(t, url);
        await waitFor("the second note", () => alice.notes.length === 2, 45_000);
      });
    }

    test("rotates a single-use token once, and outlasts a reload or an abort in mid-rotation", async (t) => {
      const lifetime = { expiresIn: 600 };
      const { tabs, site, accessTokens, alice, rotations } = await openApp(t, origin, lifetime);
      // The outbox, the poll and the socket all meet the 401.
      const revoke = async (note) => {
        accessTokens.clear();
        for (const socket of alice.sockets) socket.close();
        await Promise.all(tabs.map((tab) => addNote(tab, note)));
        await tabs[0].evaluate(() => tabonce.expire("session/notes"));
      };
      const recovered = async (notes) => {
        await waitFor("the notes", async () => (await list(tabs[2], "notes")).length === notes);
        await waitFor("the socket", () => alice.sockets.size === 1);
      };
      await revoke("one");
      await recovered(3);
      assert.equal(rotations(), 1);

      const interruptions = [
        () => Promise.all(tabs.map((tab) => tab.reload())),
        () => tabs[0].evaluate(() => navigator.locks.request("session/tokens", { steal: true }, () => {})),
      ];
      for (const [i, interrupt] of interruptions.entries()) {
        lifetime.expiresIn = i === 0 ? 600 : 2;
        const rotated = new Promise((resolve) => (site.routes["/api/token"] = unanswered(resolve)));
        await revoke("more");
        await rotated;
        lifetime.expiresIn = 600;
        delete site.routes["/api/token"];
        await interrupt();
        await recovered(6 + 3 * i);
        if (i === 0) assert.equal(rotations(), 2);
      }

      await waitFor("a rotation for expires_in", async () => {
        await tabs[0].evaluate(() => tabonce.expire("session/notes"));
        return rotations() === 4;
      });
      await allShow(tabs, "Hello, alice");
    });

    test("leaves nothing of a user who signs out while jobs are running, queued and frozen", async (t) => {
      const { tabs, site, users, accessTokens, alice } = await openApp(t, origin);
      await submit(tabs[1], "message", "secret message");
      await addNote(tabs[1], "secret note");
      await allShow(tabs, "secret note");
      await allShow(tabs, "secret message");

      const held = [];
      site.routes["/api/token"] = (req, res, forward) => held.push(() => forward(req, res));
      accessTokens.clear();
      await addNote(tabs[1], "secret, unsent");
      await waitFor("a rotation to begin", () => held.length);
      for (const tab of tabs.slice(1)) {
        await tab.evaluate(() => {
          const job = () => new Promise((resolve) => (self.finish = () => resolve("secret")));
          tabonce.once("session/report", job).catch(() => {});
          tabonce.refresh("session/tokens", { maxAge: 0 }, ({ previous }) => previous).catch(() => {});
        });
      }
      await setLifecycle(tabs[1], "frozen");
      await tabs[0].$eval("#sign-out", (button) => button.click());
      await allShow([tabs[0], tabs[2]], "Sign in");
      delete site.routes["/api/token"];
      for (const release of held) release();
      await setLifecycle(tabs[1], "active");
      await shows(tabs[1], "Sign in");
      for (const tab of tabs) await tab.evaluate(() => self.finish?.());
      await waitFor("every job to end", () =>
        tabs[0].evaluate(async () => !(await navigator.locks.query()).held.length),
      );
      await waitFor("the socket to close", () => alice.sockets.size === 0);
      assert.doesNotMatch((await storedText(tabs[0])).join(), /alice|secret|_token/);

      await submit(tabs[2], "user", "bob");
      await allShow(tabs, "Hello, bob");
      await addNote(tabs[0], "mine");
      await allShow(tabs, "mine");
      for (const tab of tabs) assert.doesNotMatch(await tab.content(), /alice|secret/);
      assert.equal(users.get("bob").notes.length, 1);
    });

    test("keeps unsent notes for a user whose session the server has ended", async (t) => {
      const { tabs, accessTokens, refreshTokens } = await openApp(t, origin);
      accessTokens.clear();
      refreshTokens.clear();
      await submit(tabs[0], "note", "unsent");
      await allShow(tabs, "Sign in");
      await submit(tabs[0], "user", "alice");
      await allShow(tabs, "unsent");
    });

    test("sends notes from a tab that was frozen through a sign-out and a sign-in", async (t) => {
      const { tabs, alice } = await openApp(t, origin);
      await setLifecycle(tabs[1], "frozen");
      await tabs[0].$eval("#sign-out", (button) => button.click());
      await shows(tabs[0], "Sign in");
      await submit(tabs[0], "user", "alice");
      await shows(tabs[0], "Hello, alice");
      await Promise.all([tabs[0].close(), tabs[2].close()]);
      await setLifecycle(tabs[1], "active");
      await tabs[1].evaluate(() => tabonce.enqueue("session/outbox", "late"));
      await waitFor("the note to arrive", () => alice.notes.length);
    });

    test("shares one socket, and loses no message when its tab closes", async (t) => {
      const { tabs, site, alice, post, url } = await openApp(t, origin);
      assert.equal(alice.sockets.size, 1);
      site.routes["/api/socket"] = { status: 503 };
      for (const socket of alice.sockets) socket.close();
      await allShow(tabs, "socket is connecting");
      delete site.routes["/api/socket"];
      await allShow(tabs, "socket is connected");

      const leads = await Promise.all(
        tabs.map((tab) => tab.evaluate(() => /this tab/.test(document.body.textContent))),
      );
      const [leader] = tabs.splice(leads.indexOf(true), 1);
      const stream = setInterval(() => post(alice, { id: `${Math.random()}`, text: `${alice.messages.length}` }), 10);
      t.after(() => clearInterval(stream));
      let closing;
      for (let i = 0; i < 20; i++) {
        if (i === 10) closing = leader.close();
        await submit(tabs[i % 2], "message", `sent ${i}`);
      }
      await closing;
      tabs.push(await fixture.tab(t, url));
      await allShow(tabs, "sent 18");
      await allShow(tabs, "sent 19");
      clearInterval(stream);
      post(alice, { id: "last", text: "the end" });
      await allShow(tabs, "the end");

      const all = alice.messages.map(({ text }) => text);
      for (const tab of tabs) assert.deepEqual(await list(tab, "messages"), all);
      for (const parity of [0, 1]) {
        const own = Array.from({ length: 10 }, (_, i) => `sent ${2 * i + parity}`);
        assert.deepEqual(
          all.filter((text) => own.includes(text)),
          own,
        );
      }
      assert.equal(alice.sockets.size, 1);
    });

    test("delivers notes written offline once and in order, through reloads and a crash", async (t) => {
      const { tabs, site, alice, url } = await openApp(t, origin);
      site.routes["/api/notes"] = (_, res) => res.destroy();
      const written = Array.from({ length: 9 }, (_, i) => `note ${i}`);
      for (const [i, text] of written.entries()) {
        await addNote(tabs[i % 3], text);
        if (i % 4 === 0) await tabs[i % 3].reload().then(() => shows(tabs[i % 3], "Hello"));
      }
      await addNote(tabs[0], "too long ".repeat(200));
      await addNote(tabs[0], "last");
      assert.deepEqual(alice.notes, []);

      site.routes["/api/notes"] = unanswered(() => {});
      for (const tab of tabs) await tab.evaluate(() => dispatchEvent(new Event("online")));
      await waitFor("the first note to arrive", () => alice.notes.length);
      await Promise.all(tabs.map(crash));
      delete site.routes["/api/notes"];
      const next = await fixture.tab(t, url);
      await shows(next, "last");
      assert.deepEqual(await list(next, "notes"), [...written, "last"]);
    });
  });
}

describe("the hooks", () => {
  let server;
  let url;
  before(async () => {
    const port = await freePort();
    const optimizeDeps = { include: ["react-dom/client", "tabonce", "tabonce/react"] };
    const own = { host: "127.0.0.1", port, strictPort: true, watch: { ignored: "**/index.html" } };
    server = await vite.createServer({ ...settings, root: join(home, "react"), optimizeDeps, server: own });
    const { app } = await server.ssrLoadModule("/app.jsx");
    const html = `<!doctype html><div>${renderToString(app())}</div><script type="module" src="/main.jsx"></script>`;
    writeFileSync(join(home, "react/index.html"), html);
    await server.listen();
    url = origins(port).secure;
  });
  after(() => server.close());

  test("render on a server, and follow the library under StrictMode and hot reloading", async (t) => {
    assert.match(await (await fetch(url)).text(), /one: undefined false false undefined/);
    const a = await fixture.tab(t, url);
    await shows(a, "one: undefined true true undefined");
    const b = await fixture.tab(t, url);
    await a.evaluate(() => void tabonce.serve("service", () => {}) ?? tabonce.set("one", 1));
    await shows(a, "one: 1 true true true");
    await shows(b, "one: 1 false false false");

    const file = join(home, "react/hooks.jsx");
    writeFileSync(join(home, "edited"), readFileSync(file, "utf8").replace("first", "edited"));
    renameSync(join(home, "edited"), file); // so that Vite never reads half of it
    await shows(a, "edited one: 1");
    await shows(b, "edited one: 1");
    assert.match(await a.evaluate(() => renders[0]), /^first/, "the page was not reloaded");
    const count = async () => {
      const { held, pending } = await navigator.locks.query();
      return [...held, ...pending].filter(({ name }) => name.startsWith("one")).length;
    };
    await waitFor("two requests from each tab", async () => (await a.evaluate(count)) === 4);

    await a.evaluate(() => setName("two"));
    await shows(a, "two: undefined true true");
    await shows(b, "one: 1 true true");
    assert.match(await a.evaluate(() => renders.find((text) => text.includes("two"))), /undefined false false/);
    assert.deepEqual([await a.evaluate(() => jobs), await b.evaluate(() => jobs)], [1, 1]);

    const known = (name) =>
      a.evaluate((name) => [...new Set(knownValues)].filter((text) => text.startsWith(name)), name);
    await waitFor("an absent value to be known", async () => (await known("two")).length > 1);
    await a.evaluate(() => tabonce.set("three", 3).then(() => setName("three")));
    await waitFor("a stored value to be known", async () => (await known("three")).length > 1);
    assert.deepEqual(await known("t"), ["two: null", "two: undefined", "three: null", "three: 3"]);

    await b.evaluate(() => root.unmount());
    await waitFor("the locks to be freed", async () => (await a.evaluate(count)) === 0);
    assert.deepEqual([...a.errors, ...b.errors], []);
  });
});
