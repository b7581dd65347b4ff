// The devserver and arbiter commands: their flags, messages and signals.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import {
  built,
  freePort,
  launchChromium,
  openTab,
  startArbiter,
  startServer,
  startSite,
  tempDir,
  waitFor,
} from "./harness/index.mjs";

async function running(t, starting) {
  const server = await starting;
  t.after(() => server.stop());
  return server;
}

const status = async (url) => (await fetch(url, { method: "HEAD" })).status;

test("a mistake gets one line that names it", async (t) => {
  const other = await running(t, startServer({ pages: tempDir() }));
  const plain = ["-https", "", "-http", "0"];
  for (const [command, args, expected, env] of [
    ["devserver", ["-htp", "x"], /-htp.*-help/],
    ["devserver", ["public"], /unexpected argument "public"/],
    ["devserver", ["-https", "", "-http", `127.0.0.1:${other.port}`], /-http: .*address already in use/],
    ["devserver", ["-https", "", "-http", ""], /nothing to serve on/],
    ["devserver", ["-cert", "cert.pem"], /-cert and -key go together/],
    ["devserver", ["-https", "0", "-cert", "gone.pem", "-key", "gone.pem"], /certificate: .*gone\.pem/],
    ["devserver", ["-static", "gone"], /-static: .*gone/],
    ["devserver", [...plain, "-lease", "1ms"], /the lease, 1ms, is shorter/],
    ["devserver", [...plain, "-origins", "https://app.test/page"], /is not an origin/],
    ["devserver", [...plain, "-data", other.data], /locks\.db/],
    [
      "devserver",
      [...plain, "-postgres", `postgres://u:hunter2@127.0.0.1:${await freePort()}/db`],
      /^(?!.*hunter2).*refused/,
    ],
    ["arbiter", [], /invalid value "soon" for TABONCE_LEASE/, { TABONCE_LEASE: "soon" }],
    ["arbiter", ["-trusted-proxies", "nginx"], /-trusted-proxies: "nginx"/],
    ["arbiter", ["-user-url", "/whoami"], /-user-url: .*http:/],
    ["arbiter", ["-user-url", other.secure, "-origins", "https://*"], /any site/],
    ["arbiter", ["-http", "0", "-max-leases", "-1"], /Leases is negative/],
  ]) {
    const result = spawnSync(built(command), args, { cwd: tempDir(), env, encoding: "utf8", timeout: 20_000 });
    assert.equal(result.status, 1, `${command} ${args}`);
    assert.match(result.stderr, new RegExp(`^${command}: .*\n$`));
    assert.match(result.stderr, expected);
  }
});

test("devserver keeps its certificate, says how to trust it, and stops cleanly", async (t) => {
  const server = await running(t, startServer({ pages: tempDir() }));
  const certificate = async (url, ca) => {
    const [response] = await once(https.get(`${url}/healthz`, { ca, agent: false, family: 4 }), "response");
    return response.resume().socket.getPeerCertificate().fingerprint256;
  };
  const [cert, key] = [join(server.data, "cert.pem"), join(server.data, "key.pem")];
  const ca = readFileSync(cert);
  const { fingerprint256 } = new X509Certificate(ca);
  assert.equal(statSync(key).mode & 0o777, 0o600);
  assert.equal(await server.stop("SIGINT"), 0);
  assert.match(server.output, new RegExp(`http://127.0.0.1:${server.port}.*mkcert`, "s"));

  await server.start();
  assert.equal(await certificate(server.https, ca), fingerprint256);
  const given = await running(t, startServer({ pages: tempDir(), args: ["-cert", cert, "-key", key] }));
  assert.equal(await certificate(given.https, ca), fingerprint256);
});

test("-static serves a folder, but not its dot files or the data folder", async (t) => {
  const pages = tempDir();
  mkdirSync(join(pages, ".git"));
  for (const name of ["страница.html", ".env", ".git/config"]) writeFileSync(join(pages, name), "text");
  const server = await running(t, startServer({ pages, args: ["-data", join(pages, "data")] }));
  const url = `http://127.0.0.1:${server.port}`;
  assert.equal(await status(`${url}/страница.html`), 200);
  assert.ok(statSync(join(pages, "data/key.pem")));
  for (const path of [".env", ".git/config", "data/key.pem", "data/"])
    assert.equal(await status(`${url}/${path}`), 404, path);
});

test("the download stays within its budget", async (t) => {
  const { url } = await running(t, startArbiter());
  const [wasm] = (await (await fetch(`${url}/tabonce/tabonce.js`)).text()).match(/tabonce-\w+\.wasm/);
  for (const [name, budget] of [
    ["tabonce.js", 3_900],
    [wasm, 820_000],
  ]) {
    const [response] = await once(
      http.get(`${url}/tabonce/${name}`, { headers: { "Accept-Encoding": "br" } }),
      "response",
    );
    const { length } = await buffer(response);
    t.diagnostic(`${name}: ${length} bytes`);
    assert.equal(response.headers["content-encoding"], "br", "a QUICK build has no brotli");
    assert.ok(length <= budget, `${name} takes ${length} bytes`);
  }
});

test("arbiter takes variables, lets flags override them, and counts what a listed origin does", async (t) => {
  const [port, metrics] = [await freePort(), await freePort()];
  const body = `<script src="http://other.test:${port}/tabonce/tabonce.js"></script>`;
  const [listed, unlisted] = await Promise.all([1, 2].map(() => startSite(port, { "/": { body } })));
  for (const site of [listed, unlisted]) t.after(site.close);
  const env = { TABONCE_METRICS: metrics, TABONCE_ORIGINS: unlisted.insecure, TABONCE_LOG_JSON: "true" };
  const arbiter = await running(
    t,
    startArbiter({ port, env, args: ["-origins", `https://other.test, ${listed.insecure}/`] }),
  );
  const browser = await launchChromium();
  t.after(() => browser.close());
  const request = async (site) =>
    (await openTab(browser, site.insecure)).evaluate(() =>
      navigator.locks.request("private", () => "ran").catch(String),
    );
  assert.equal(await request(listed), "ran");
  assert.match(await request(unlisted), /allowed origins/);

  const figures = await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text();
  assert.match(figures, /^tabonce_grants_total 1$/m);
  assert.match(figures, /^tabonce_refusals_total 1$/m);
  assert.doesNotMatch(figures + arbiter.output, /private/);
  assert.equal(await status(`${arbiter.url}/metrics`), 404);
  assert.equal(JSON.parse(arbiter.output.split("\n")[0]).level, "INFO");
});

test("a draining arbiter fails /healthz and goes on serving, until a second signal", async (t) => {
  const arbiter = await running(t, startArbiter({ args: ["-drain", "1m"] }));
  process.kill(arbiter.pid, "SIGTERM");
  await waitFor("/healthz to fail", async () => (await status(`${arbiter.url}/healthz`)) === 503);
  assert.equal(await status(`${arbiter.url}/livez`), 200);
  assert.equal(await status(`${arbiter.url}/tabonce/tabonce.js`), 200);
  assert.equal(await arbiter.stop(), null);
});
