// How the library is loaded into a page, and what happens when loading fails.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loader, page, script, setUpFixture } from "./fixture/index.mjs";
import { startServer, tempDir, waitFor } from "./harness/index.mjs";

const fixture = setUpFixture();
const source = async (name) => (await fetch(`http://127.0.0.1:${fixture.server.port}/tabonce/${name}`)).text();
const hashed = async (pattern) => `/tabonce/${(await source("tabonce.js")).match(pattern)[0]}`;
const wasmPath = () => hashed(/tabonce-\w+\.wasm/);
const runtimePath = () => hashed(/runtime-\w+\.js/);
const fetched = (site) => site.requests.filter((path) => path.startsWith("/tabonce/"));
const lock = () => outcome(navigator.locks.request("name", () => "ran"));

test("importing the module on a server does nothing", async () => {
  const file = join(tempDir(), "tabonce.mjs");
  writeFileSync(file, await source("tabonce.mjs"));
  const program = `
    const before = Reflect.ownKeys(globalThis);
    const { default: tabonce, once } = await import(${JSON.stringify(file)});
    tabonce.configure({ assets: "/elsewhere/" });
    tabonce.watch("key", () => {})();
    const added = Reflect.ownKeys(globalThis).filter((key) => typeof key === "string" && !before.includes(key));
    console.log(JSON.stringify([added, await once("key", () => {}).catch((error) => error.name + ": " + error.message)]));`;
  const [added, error] = JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program]));
  assert.deepEqual(added, []);
  assert.match(error, /^NotSupportedError: .*only in a browser/);
});

test("native locks are left alone, and nothing more is fetched until a helper is used", async (t) => {
  const site = await fixture.site(t, { "/": page(`<script>const before = navigator.locks.request</script>${loader}`) });
  const tab = await fixture.tab(t, site.secure);
  assert.equal(await tab.evaluate(() => navigator.locks.request === before), true);
  assert.deepEqual(await tab.evaluate(lock), { value: "ran" });
  assert.deepEqual(fetched(site), ["/tabonce/tabonce.js"]);
  await tab.evaluate(() => tabonce.ifFree("name", () => {}));
  assert.deepEqual(fetched(site).sort(), [await runtimePath(), await wasmPath(), "/tabonce/tabonce.js"]);
});

test("the polyfill is there at once, and fetches both its files together on first need", async (t) => {
  const held = [];
  const holdBack = (req, res, forward) => held.push(() => forward(req, res));
  const site = await fixture.site(t, {
    "/": page(`${loader}<script>const atOnce = typeof navigator.locks.request</script>`),
    [await wasmPath()]: holdBack,
    [await runtimePath()]: holdBack,
  });
  const tab = await fixture.tab(t, site.insecure);
  assert.equal(await tab.evaluate(() => atOnce), "function");
  assert.deepEqual(fetched(site), ["/tabonce/tabonce.js"]);

  const aborts = await tab.evaluate(() => {
    globalThis.order = [];
    const controller = new AbortController();
    const { signal } = controller;
    const ask = (n, options = {}) => navigator.locks.request("name", options, () => order.push(n));
    const calls = [ask(1), ask(2, { signal }), tabonce.ifFree("job", { signal }, () => order.push("job")), ask(3)];
    globalThis.rest = Promise.all([navigator.locks.query(), calls[0], calls[3], ask(4)]);
    controller.abort("mine");
    return Promise.all([calls[1].catch(String), calls[2].catch(String)]);
  });
  assert.deepEqual(aborts, ["mine", "mine"]);
  await waitFor("both downloads to start", () => held.length === 2);
  for (const release of held) release();
  const [{ held: holders, pending }] = await tab.evaluate(() => rest);
  assert.deepEqual([holders.length, pending.length, await tab.evaluate(() => order)], [1, 1, [1, 3, 4]]);
});

test("a helper reads its options when it is called, not when the download ends", async (t) => {
  const tab = await fixture.tab(t, (await fixture.site(t)).secure);
  const ran = await tab.evaluate(async () => {
    const options = { maxAge: 60_000 };
    const calls = [1, 2].map(() => tabonce.refresh("key", options, () => {}));
    options.maxAge = 0;
    return (await Promise.all(calls)).map((result) => result.ran);
  });
  assert.deepEqual(ran.sort(), [false, true]);
});

test("a watch that cannot start tries again at least once a minute", async (t) => {
  const tab = await fixture.tab(
    t,
    (await fixture.site(t, { "/": page(`<script>delete self.WebAssembly</script>${loader}`) })).secure,
  );
  const delays = await tab.evaluate(() => {
    const delays = [];
    self.setTimeout = (retry, delay) => (delays.push(delay / 1000) < 8 ? retry() : pass("enough", delays));
    tabonce.watch("key", () => {});
    return gate("enough");
  });
  assert.deepEqual(delays, [1, 2, 4, 8, 16, 32, 60, 60]);
});

test("loading twice is harmless, and a page's own names are safe", async (t) => {
  const site = await fixture.site(t, {
    "/": page(`<div id="fs"></div><div id="process"></div><div id="tabonce"></div>
      <script>var Lock = "mine"; const before = Object.getOwnPropertyNames(self)</script>
      ${loader}<script>const first = [tabonce, navigator.locks]</script>${loader}`),
  });
  const tab = await fixture.tab(t, site.insecure);
  assert.deepEqual(await tab.evaluate(lock), { value: "ran" });
  const facts = await tab.evaluate(async () => ({
    same: [
      tabonce === first[0],
      navigator.locks === first[1],
      (await import("/tabonce/tabonce.mjs")).default === tabonce,
    ],
    added: Object.getOwnPropertyNames(self).filter((name) => !before.includes(name) && !/^_/.test(name)),
    own: [Lock, fs.id, process.id],
  }));
  assert.deepEqual(facts, {
    same: [true, true, true],
    added: ["tabonce", "LockManager"],
    own: ["mine", "fs", "process"],
  });
});

test("helpers work in a page that has replaced Promise, as zone.js and Bluebird do", async (t) => {
  // Like theirs, this then() works only on promises of its own class.
  const replace = `self.Promise = class extends Promise {
    #own;
    then(...handlers) { return this.#own ?? super.then(...handlers); }
  }`;
  const site = await fixture.site(t, { "/": page(`<script>${replace}</script>${loader}`) });
  for (const origin of [site.secure, site.insecure]) {
    const tab = await fixture.tab(t, origin);
    const result = await tab.evaluate(async () => await outcome(tabonce.ifFree("name", () => "ran")));
    assert.deepEqual(result, { value: { ran: true, value: "ran" } });
  }
});

test("everything works under a strict Content-Security-Policy", async (t) => {
  const policy =
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self'; require-trusted-types-for 'script'";
  const site = await fixture.site(t, { "/": page(loader, { "Content-Security-Policy": policy }) });
  const tab = await fixture.tab(t, site.insecure);
  assert.deepEqual(await tab.evaluate(lock), { value: "ran" });
  assert.equal(await tab.evaluate(async () => (await tabonce.once("key", () => 7)).value), 7);
  assert.deepEqual(tab.errors, []);
});

test("it works as a module, and in every kind of worker", async (t) => {
  const use = `tabonce.once("key", () => "first").then((r) => navigator.locks.request("name", () => r.value))`;
  const site = await fixture.site(t, {
    "/": page(`<script type="module">import tabonce from "/tabonce/tabonce.mjs"; pass("module", ${use})</script>`),
    "/classic.js": script(`importScripts("/tabonce/tabonce.js"); ${use}.then(postMessage)`),
    "/module.js": script(`import "/tabonce/tabonce.mjs"; ${use}.then(postMessage)`),
    "/shared.js": script(
      `importScripts("/tabonce/tabonce.js"); onconnect = (e) => ${use}.then((v) => e.ports[0].postMessage(v))`,
    ),
  });
  const tab = await fixture.tab(t, site.insecure);
  const answers = await tab.evaluate((use) => {
    const blob = URL.createObjectURL(
      new Blob([`importScripts(origin + "/tabonce/tabonce.js"); ${use}.then(postMessage)`]),
    );
    const ports = [
      new Worker("/classic.js"),
      new Worker("/module.js", { type: "module" }),
      new Worker(blob),
      new SharedWorker("/shared.js").port,
    ];
    const answer = (port) => new Promise((resolve) => (port.onmessage = ({ data }) => resolve(data)));
    return Promise.all([gate("module"), ...ports.map(answer)]);
  }, use);
  assert.deepEqual(answers, Array(5).fill("first"));
});

test("the frames of a page share one download and one socket, whichever asks first", async (t) => {
  const site = await fixture.site(t, {
    "/": page(`${loader}<iframe src="/frame"></iframe><iframe src="/frame"></iframe>`),
    "/frame": page(),
  });
  const tab = await fixture.tab(t, site.insecure);
  const order = await tab.evaluate(async () => {
    const order = [];
    await Promise.all(
      [frames[1], self, frames[0]].map((realm, i) => realm.navigator.locks.request("name", () => order.push(i))),
    );
    return order;
  });
  assert.deepEqual(order, [0, 1, 2]);
  assert.deepEqual(
    fetched(site)
      .filter((path) => !path.endsWith("tabonce.js"))
      .sort(),
    [await runtimePath(), await wasmPath(), "/tabonce/ws"],
  );
});

test("the files and the arbiter can be at another prefix or origin", async (t) => {
  const elsewhere = await startServer({ args: ["-origins", "*"] });
  t.after(() => elsewhere.stop());
  const other = await fixture.site(t, {}, elsewhere.port);
  const config = JSON.stringify({ assets: "/lib", arbiter: `${other.secure}/tabonce/ws`, forceArbiter: true });
  const use = `tabonce.ifFree("name", () => tabonce.backend())`;
  const routes = {
    "/beside": page(
      `<script src="${other.secure}/tabonce/tabonce.js" data-force-arbiter></script><script>pass("done", ${use})</script>`,
    ),
    "/attributes":
      page(`<script src="/copy.js" data-assets="/lib/" data-arbiter="${other.secure}/tabonce/ws" data-force-arbiter></script>
      <script>pass("done", ${use})</script>`),
    "/module": page(
      `<script type="module">import { configure } from "/copy.mjs"; configure(${config}); pass("done", ${use})</script>`,
    ),
    "/worker": page(`<script>new Worker("/worker.js").onmessage = ({ data }) => pass("done", data)</script>`),
    "/worker.js": script(`importScripts("/copy.js"); tabonce.configure(${config}); ${use}.then(postMessage)`),
    "/copy.js": script(await source("tabonce.js")),
    "/copy.mjs": script(await source("tabonce.mjs")),
  };
  for (const path of [await wasmPath(), await runtimePath()]) {
    routes[path.replace("/tabonce/", "/lib/")] = (req, res, forward) => forward(Object.assign(req, { url: path }), res);
  }
  const site = await fixture.site(t, routes);
  const tab = await fixture.tab(t);
  for (const path of ["/worker", "/beside", "/attributes", "/module"]) {
    other.requests.length = 0;
    await tab.goto(site.secure + path);
    assert.deepEqual(await tab.evaluate(() => outcome(gate("done"))), { value: { ran: true, value: "server" } }, path);
    assert.ok(other.requests.includes("/tabonce/ws"), path);
  }
  assert.deepEqual(fetched(site), []);
  const late = await tab.evaluate(() => outcome(new Promise(() => tabonce.configure({ forceArbiter: false }))));
  assert.equal(late.error, "InvalidStateError");
});

for (const [fault, routes, cause] of [
  ["the WASM file is missing", async () => ({ [await wasmPath()]: { status: 404 } }), /\.wasm.*404/],
  [
    "a page stands in for the WASM file",
    async () => ({ [await wasmPath()]: page("", { "Cache-Control": "max-age=999" }) }),
    /\.wasm.*magic word/,
  ],
  ["the runtime is missing", async () => ({ [await runtimePath()]: { status: 404 } }), /runtime-\w+\.js/],
]) {
  test(`if ${fault}, calls reject with the cause, and the next call tries again`, async (t) => {
    const faults = await routes();
    const site = await fixture.site(t, faults);
    const tab = await fixture.tab(t, site.insecure);
    const calls = () =>
      Promise.all([navigator.locks.request("name", () => {}), navigator.locks.query(), tabonce.backend()].map(outcome));
    for (const { error, message } of await tab.evaluate(calls)) {
      assert.equal(error, "LoadError");
      assert.match(message, cause);
    }
    for (const path of Object.keys(faults)) delete site.routes[path];
    assert.deepEqual(await tab.evaluate(lock), { value: "ran" });
    assert.deepEqual(await tab.evaluate(() => unhandled), []);
  });
}

for (const [fault, routes, name, cause] of [
  [
    "a policy forbids WASM",
    { "/": page(loader, { "Content-Security-Policy": "script-src 'self'" }) },
    "LoadError",
    /Content Security policy/i,
  ],
  [
    "there is no WebAssembly",
    { "/": page(`<script>delete self.WebAssembly</script>${loader}`) },
    "LoadError",
    /no WebAssembly/,
  ],
  [
    "no arbiter is mounted",
    { "/tabonce/ws": { status: 404 } },
    "UnavailableError",
    /no arbiter is mounted at .*\/tabonce\/ws/,
  ],
]) {
  test(`if ${fault}, calls reject with the cause`, async (t) => {
    const tab = await fixture.tab(t, (await fixture.site(t, routes)).insecure);
    for (const { error, message } of [
      await tab.evaluate(lock),
      await tab.evaluate(() => outcome(tabonce.ifFree("name", () => {}))),
    ]) {
      assert.equal(error, name);
      assert.match(message, cause);
    }
  });
}

test("a name past the limit is refused by name, and others go on", async (t) => {
  const tab = await fixture.tab(t, (await fixture.site(t)).insecure);
  const ask = (length) => outcome(navigator.locks.request("x".repeat(length), () => "ran"));
  assert.equal((await tab.evaluate(ask, 4097)).error, "LimitError");
  assert.deepEqual(await tab.evaluate(ask, 4096), { value: "ran" });
});
