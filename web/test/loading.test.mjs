// Loading in the awkward places: service workers, plain file hosts, and across a deployment.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loader, page, script, setUpFixture } from "./fixture/index.mjs";
import { waitFor } from "./harness/index.mjs";
import { releasedAssets } from "./harness/released.mjs";

const fixture = setUpFixture();
const get = (name) => fetch(`http://127.0.0.1:${fixture.server.port}/tabonce/${name}`);
const source = async (name) => (await get(name)).text();
const named = async (pattern) => (await source("tabonce.js")).match(pattern)[0];
const once = async () => (await tabonce.once("key", () => "ran")).value;

test("the WASM loads from a host that does not know its type", async (t) => {
  const name = await named(/tabonce-\w+\.wasm/);
  const body = Buffer.from(await (await get(name)).arrayBuffer());
  const site = await fixture.site(t, { [`/tabonce/${name}`]: { type: "application/octet-stream", body } });
  assert.equal(await (await fixture.tab(t, site.secure)).evaluate(once), "ran");
});

test("backend() starts the download, and opens neither a socket nor a database", async (t) => {
  const site = await fixture.site(t, { "/": page(`${loader}<script>tabonce.backend().catch(() => {});</script>`) });
  const tab = await fixture.tab(t, site.insecure);
  await waitFor("the download", () => site.requests.some((path) => path.endsWith(".wasm")));
  await tab.evaluate(() => tabonce.backend());
  assert.deepEqual(
    [site.requests.includes("/tabonce/ws"), await tab.evaluate(() => indexedDB.databases())],
    [false, []],
  );
});

test("where signals have no reason, an aborted call rejects with an AbortError", async (t) => {
  const old = `<script>delete AbortSignal.prototype.reason; delete AbortSignal.any</script>`;
  const tab = await fixture.tab(t, (await fixture.site(t, { "/": page(old + loader) })).insecure);
  const errors = await tab.evaluate(async () => {
    const controller = new AbortController();
    const { signal } = controller;
    const ask = () => navigator.locks.request("name", { signal }, () => {});
    await begin("hold", navigator.locks.request("name", gated("hold")));
    const help = () => tabonce.once("name", { signal }, () => {});
    const waiting = [ask(), help()];
    controller.abort();
    return (await Promise.all([...waiting, ask(), help()].map(outcome))).map(({ error }) => error);
  });
  assert.deepEqual(errors, Array(4).fill("AbortError"));
});

for (const [type, load] of [
  ["classic", 'importScripts("/tabonce/tabonce.js")'],
  ["module", 'import tabonce from "/tabonce/tabonce.mjs"'],
]) {
  test(`a ${type} service worker shares locks and values with pages, also once it has been restarted`, async (t) => {
    const worker = `${load};
      onmessage = async ({ data, ports: [port] }) =>
        port.postMessage(await tabonce[data[0]](data[1], () => "worker").catch(String));`;
    const site = await fixture.site(t, { "/worker.js": script(worker) });
    const tab = await fixture.tab(t, site.secure);
    await tab.evaluate(async (type) => {
      await navigator.serviceWorker.register("/worker.js", { type });
      await navigator.serviceWorker.ready;
    }, type);
    // By now the worker has all that it needs, whatever is deployed next.
    for (const file of [/tabonce-\w+\.wasm/, /worker-\w+\.js/])
      site.routes[`/tabonce/${await named(file)}`] = { status: 404 };
    const ask = (...call) =>
      tab.evaluate(async (call) => {
        const { port1, port2 } = new MessageChannel();
        (await navigator.serviceWorker.ready).active.postMessage(call, [port2]);
        return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
      }, call);

    assert.equal((await ask("once", "worker first")).ran, true);
    assert.equal(await tab.evaluate(async () => (await tabonce.once("worker first", () => "page")).value), "worker");

    const session = await tab.createCDPSession();
    await session.send("ServiceWorker.enable");
    await session.send("ServiceWorker.stopAllWorkers");
    await tab.evaluate(() => tabonce.once("page first", () => "page"));
    assert.equal((await ask("once", "page first")).value, "page");
    await tab.evaluate(() => begin("job", tabonce.ifFree("job", gated("job"))));
    assert.deepEqual(await ask("ifFree", "job"), { ran: false });
  });
}

/** The server's file as an earlier build would have had it: with other hashes in it. */
const earlier = async (name) => (await source(name)).replace(/(?<=\w[- ])[0-9a-f]{12}\b/g, "0123456789ab");

for (const [what, routes] of Object.entries({
  "a script tag": async () => ({ "/tabonce/tabonce.js": script(await earlier("tabonce.js")) }),
  "a script tag and a cached runtime": async () => {
    const old = await earlier(await named(/runtime-\w+\.js/));
    return {
      "/tabonce/tabonce.js": script(await earlier("tabonce.js")),
      "/tabonce/runtime-0123456789ab.js": (req, res, forward) =>
        req.url.includes("?") ? forward(req, res) : res.writeHead(200, { "Content-Type": "text/javascript" }).end(old),
    };
  },
  "the module": async () => ({
    "/": page('<script type="module" src="/tabonce/tabonce.mjs"></script>'),
    "/tabonce/tabonce.mjs": script(await earlier("tabonce.mjs")),
  }),
})) {
  test(`a page with ${what} from before a deployment makes its first call after it`, async (t) => {
    const site = await fixture.site(t, await routes());
    assert.equal(await (await fixture.tab(t, site.insecure)).evaluate(once), "ran");
    const imports = site.requests.filter((path) => path === "/tabonce/runtime-0123456789ab.js");
    assert.equal(imports.length, what.includes("cached") ? 2 : 1);
  });
}

test("a page with the first release's loader works with today's server", async (t) => {
  const released = script(readFileSync(join(await releasedAssets(), "tabonce.js")));
  const tab = await fixture.tab(t, (await fixture.site(t, { "/tabonce/tabonce.js": released })).insecure);
  assert.equal(await tab.evaluate(once), "ran");
  assert.equal(await tab.evaluate(() => navigator.locks.request("name", () => "held")), "held");
});
