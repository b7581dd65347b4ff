// The arbiter command behind a real nginx, with the configuration in the manual.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  freePort,
  launchChromium,
  openTab,
  origins,
  startArbiter,
  startProcess,
  startSite,
  tempDir,
  waitFor,
} from "./harness/index.mjs";
import { assertRunsOnce, example, reportAPI } from "./install/steps.mjs";

async function deploy(t, routes) {
  const app = await startSite(await freePort(), {
    "/": { body: readFileSync(example("page/index.html")) },
    "/favicon.ico": { status: 204 },
    ...routes,
  });
  t.after(app.close);
  const arbiter = await startArbiter({
    args: ["-trusted-proxies", "127.0.0.1", "-user-url", `http://127.0.0.1:${app.port}/whoami`],
  });
  t.after(() => arbiter.stop());

  const [folder, port] = [tempDir(), await freePort()];
  const ports = { 8000: port, 8080: arbiter.port, 3000: app.port };
  const site = readFileSync(example("nginx/tabonce.conf"), "utf8").replace(/:(\d+)/g, (_, usual) => `:${ports[usual]}`);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const http = `http { access_log off; ${temporary.join(" ")}\n${site} }`;
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid pid; error_log stderr; events {} ${http}`,
  );
  const url = `http://127.0.0.1:${port}`;
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = await startProcess("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], { url, env });
  t.after(() => nginx.stop());
  return { ...origins(port), url, arbiter };
}

test("a job runs once in two tabs, though the arbiter restarts in the middle", async (t) => {
  const api = reportAPI();
  const site = await deploy(t, { "/api/report": api.route });
  await assertRunsOnce(site.insecure, api, async () => {
    assert.equal(await site.arbiter.stop(), 0);
    assert.equal((await fetch(`${site.url}/tabonce/ws`)).status, 502);
    await site.arbiter.start();
  });
});

test("the files keep their compression and their cache headers", async (t) => {
  const url = `${(await deploy(t)).url}/tabonce/tabonce.js`;
  const { headers } = await fetch(url, { headers: { "Accept-Encoding": "gzip" } });
  assert.equal(headers.get("Content-Encoding"), "gzip");
  assert.equal(headers.get("Cache-Control"), "no-cache");
  const again = await fetch(url, { headers: { "Accept-Encoding": "gzip", "If-None-Match": headers.get("ETag") } });
  assert.equal(again.status, 304);
});

test("the application says whose devices share locks, and may be down for a while", async (t) => {
  let outage = false;
  let missed = 0;
  const site = await deploy(t, {
    "/": { body: '<script src="/tabonce/tabonce.js"></script>' },
    "/whoami"(request, response) {
      const user = request.headers.cookie?.match(/session=(\w+)/)?.[1];
      if (outage) missed++;
      response.writeHead(outage ? 503 : user ? 204 : 401, user && { "Tabonce-User": user }).end();
    },
  });
  const browser = await launchChromium({ throttle: false });
  t.after(() => browser.close());
  const device = async (cookie) => {
    const tab = await openTab(await browser.createBrowserContext(), site.secure);
    if (cookie) await tab.browserContext().setCookie({ name: "session", value: cookie, domain: "localhost" });
    return tab;
  };
  const [laptop, phone, otherUser, signedOut] = [
    await device("one"),
    await device("one"),
    await device("two"),
    await device(),
  ];
  const attempt = (tab) =>
    tab.evaluate(() => tabonce.devices.ifFree("sync", () => {}).then(({ ran }) => (ran ? "ran" : "busy"), String));

  await laptop.evaluate(() => new Promise((held) => tabonce.devices.request("sync", () => new Promise(() => held()))));
  assert.equal(await attempt(otherUser), "ran");
  assert.match(await attempt(signedOut), /NotAllowedError.*signed-in user/);

  outage = true;
  await site.arbiter.stop();
  await site.arbiter.start();
  await waitFor("the tabs to try again during the outage", () => missed >= 4);
  outage = false;
  await waitFor("the holder to be back", () => laptop.evaluate(() => tabonce.devices.query().catch(() => {})));
  assert.equal(await attempt(phone), "busy");
});
