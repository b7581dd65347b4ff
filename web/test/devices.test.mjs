// Locks across devices, on the server in examples/devices. Each browser context stands for a device.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import * as harness from "./harness/index.mjs";

const { waitFor } = harness;
const bare = '<link rel="icon" href="data:,"><script src="/tabonce/tabonce.js"></script><output>following</output>';
const leaders = { JavaScript: "/", Go: "/go" };

let browser, server, site;
before(async () => {
  const [command, wasm, port] = await Promise.all([
    harness.buildGo("./examples/devices"),
    harness.buildGo("./examples/devices/leader", { wasm: true }),
    harness.freePort(),
  ]);
  const flags = [
    "-port",
    port,
    "-data",
    harness.tempDir(),
    "-assets",
    join(harness.root, "internal/command/site/built/library"),
  ];
  server = await harness.startProcess(command, flags, { url: `http://127.0.0.1:${port}/` });
  site = await harness.startSite(port, {
    "/bare": { body: bare },
    "/go": { body: `${bare}<script>tabonce.run("/leader.wasm")</script>` },
    "/leader.wasm": { type: "application/wasm", body: readFileSync(wasm) },
  });
  browser = await harness.launchChromium();
});
after(() => Promise.all([browser?.close(), site?.close(), server?.stop()]));

/** Opens a page where native locks exist, in a new profile that is signed in as user, if there is one. */
async function device(t, user, path = "/bare") {
  const [context, proxy] = await Promise.all([browser.createBrowserContext(), harness.startProxy(site.port)]);
  t.after(() => Promise.all([context.close(), proxy.close()]));
  const page = await harness.openTab(context, `${proxy.secure}/bare`);
  if (user)
    await page.evaluate(
      (name) => fetch("/sign-in", { method: "POST", body: new URLSearchParams({ user: name }) }),
      user,
    );
  await page.goto(proxy.secure + path);
  return Object.assign(page, { proxy });
}

const shown = (page) => page.$eval("output", (output) => output.textContent);
const shows = (page, pattern) => waitFor(`the page to show ${pattern}`, async () => (await shown(page)).match(pattern));
const tokenOf = async (page) => Number((await shows(page, /^leading with token (\d+)$/))[1]);
const query = (page) => page.evaluate(() => tabonce.devices.query());
const status = (page) => page.evaluate(async () => (await fetch("/status")).text());
const write = (page, token) =>
  page.evaluate(
    async (n) => (await fetch("/status?text=late", { method: "PUT", headers: { "Fencing-Token": n } })).status,
    token,
  );

for (const [first, second] of [
  ["JavaScript", "Go"],
  ["Go", "JavaScript"],
]) {
  test(`one user's devices elect one leader: ${first} leads, then ${second}`, async (t) => {
    const laptop = await device(t, t.name, leaders[first]);
    const earlier = await tokenOf(laptop);
    const phone = await device(t, t.name, leaders[second]);
    await waitFor("the phone to queue", async () => (await query(laptop)).pending.length === 1);
    assert.equal(await shown(phone), "following");

    const stranger = await device(t, `not ${t.name}`, leaders[second]);
    await tokenOf(stranger);
    const { held, pending } = await query(stranger);
    assert.deepEqual([held.length, pending.length], [1, 0]);

    await laptop.goto(`${laptop.proxy.secure}/bare`);
    const later = await tokenOf(phone);
    assert.ok(later > earlier);
    assert.equal(await write(laptop, earlier), 409);
    assert.equal(await status(laptop), `led with token ${later}`);
    assert.equal(await write(phone, later), 200);
  });

  test(`a browser that is signed out is refused clearly, in ${first}`, async (t) => {
    await shows(await device(t, undefined, leaders[first]), /refused the connection: .*signed-in user/);
  });
}

test("ifFree skips while another device works, and the browser's own locks are apart", async (t) => {
  const [laptop, phone] = await Promise.all([device(t, t.name), device(t, t.name)]);
  await laptop.evaluate(
    () => new Promise((started) => tabonce.devices.ifFree("sync", () => new Promise(() => started()))),
  );
  assert.deepEqual(await phone.evaluate(() => tabonce.devices.ifFree("sync", () => 1)), { ran: false });
  assert.deepEqual(await laptop.evaluate(() => tabonce.ifFree("sync", () => 1)), { ran: true, value: 1 });
});

test("a device that was signed out loses its lock when it reconnects", async (t) => {
  const laptop = await device(t, t.name, leaders.JavaScript);
  await tokenOf(laptop);
  await laptop.evaluate(() => fetch("/sign-out", { method: "POST" }));
  laptop.proxy.cut();
  await shows(laptop, /^NotAllowedError/);
});
