// The npm package in a new project, under each bundler and test runner on its default settings.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { before, test } from "node:test";
import {
  freePort,
  launchChromium,
  openTab,
  root,
  startArbiter,
  startProcess,
  startServer,
  startSite,
  tempDir,
  waitFor,
} from "../harness/index.mjs";
import { snapshot } from "./snapshot.mjs";
import { assertServesAJobOnce, example, sh } from "./steps.mjs";

let tarball;
before(async () => {
  const dist = tempDir();
  await sh(await snapshot(), `make dist DIST="${dist}" PLATFORMS=`);
  tarball = await sh(dist, 'ls "$PWD"/*.tgz');
});

async function project(packages, files, source = tarball) {
  const home = tempDir();
  if (typeof files === "string") cpSync(example(files), home, { recursive: true });
  else write(home, files);
  write(home, { "package.json": JSON.stringify({ private: true, type: "module" }) });
  await sh(home, `npm install --prefer-offline --no-audit ${packages} "${source}"`);
  return home;
}

function write(home, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
}

/** Serves a built app's own files, and none of the library's, so that the app must have brought them. */
async function assertWorks(t, pages) {
  const server = await startServer({ pages });
  t.after(() => server.stop());
  await assertServesAJobOnce(server.port, (path) => assert.doesNotMatch(path, /^\/tabonce\/(?!ws)/));
}

const job = 'once("first-report", async () => (await fetch("/api/report", { method: "POST" })).text())';
const main = `import { once } from "tabonce";
  ${job}.then(({ value }) => document.querySelector("output").append(value));`;
const html = '<!doctype html><output></output><script src="main.js"></script>';

for (const vite of ["vite@7.3.8", "vite@8.4.6"]) {
  test(vite, async (t) => {
    const home = await project(vite, "vite");

    await t.test("builds, with the small WASM as a file", async (t) => {
      await sh(home, "npx vite build");
      assert.ok(Number(await sh(home, "cat dist/assets/tabonce-*.wasm | wc -c")) < 1e6);
      await assertWorks(t, join(home, "dist"));
    });

    await t.test("runs on the development server", async (t) => {
      const [arbiter, port] = [await startArbiter(), await freePort()];
      t.after(() => arbiter.stop());
      const config = join(home, "vite.config.ts");
      writeFileSync(config, readFileSync(config, "utf8").replace("8080", arbiter.port));
      const env = { ...process.env, __VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS: "app.test" };
      const args = ["--host", "127.0.0.1", "--port", port, "--strictPort"];
      const url = `http://127.0.0.1:${port}`;
      const server = await startProcess("node_modules/.bin/vite", args, { cwd: home, env, url });
      t.after(() => server.stop());
      await assertServesAJobOnce(port);
    });
  });
}

test("Vite, with the package from a git URL", async (t) => {
  const home = await project("vite@8.4.6", "vite", `git+file://${await snapshot()}`);
  await sh(home, "npx vite build");
  await assertWorks(t, join(home, "dist"));
});

test("webpack", async (t) => {
  const home = await project("webpack@5.114.6 webpack-cli@8", { "src/index.js": main, "dist/index.html": html });
  for (const flags of ["", "--mode development"]) {
    assert.doesNotMatch(await sh(home, `npx webpack ${flags}`), /Critical dependency/);
    await assertWorks(t, join(home, "dist"));
  }
});

test("esbuild", async (t) => {
  const home = await project("esbuild@0.28.2", { "main.js": main, "dist/index.html": html });
  assert.doesNotMatch(await sh(home, "npx esbuild main.js --bundle --outdir=dist 2>&1"), /warning/i);
  await assertWorks(t, join(home, "dist"));
});

test("Next.js", async (t) => {
  const home = await project("next@16.5.3 react@19.3.1 react-dom@19.3.1", {
    "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;",
    "app/page.js": `"use client";
      import { useEffect, useState } from "react";
      import { once } from "tabonce";
      export default function Page() {
        const [report, setReport] = useState("");
        useEffect(() => void ${job}.then(({ value }) => setReport(value)), []);
        return <output>{report}</output>;
      }`,
  });
  const [arbiter, port, env] = [await startArbiter(), await freePort(), { NEXT_TELEMETRY_DISABLED: "1" }];
  t.after(() => arbiter.stop());
  await sh(home, "npx next build", env);
  const options = { cwd: home, env: { ...process.env, ...env }, url: `http://127.0.0.1:${port}` };
  const next = await startProcess("node_modules/.bin/next", ["start", "-H", "127.0.0.1", "-p", port], options);
  t.after(() => next.stop());

  const toNext = (req, res) =>
    request({ host: "127.0.0.1", port, path: req.url, headers: req.headers }, (answer) =>
      answer.pipe(res.writeHead(answer.statusCode, answer.headers)),
    ).end();
  const routes = new Proxy({}, { get: (_, path) => (path === "/tabonce/ws" ? undefined : toNext) });
  const site = await startSite(arbiter.port, routes);
  t.after(site.close);
  await assertServesAJobOnce(site.port);
});

test("vite-plugin-pwa, with its first call made offline", async (t) => {
  const home = await project("vite@8.4.6 vite-plugin-pwa@2.0.0", {
    "vite.config.js": 'import { VitePWA } from "vite-plugin-pwa"; export default { plugins: [VitePWA()] };',
    "index.html": '<!doctype html><head></head><script type="module" src="/main.js"></script>',
    "main.js": 'import { once } from "tabonce"; self.report = () => once("report", () => Math.random());',
  });
  await sh(home, "npx vite build");
  const [server, browser] = [await startServer({ pages: join(home, "dist") }), await launchChromium()];
  t.after(() => Promise.all([browser.close(), server.stop()]));
  const first = await openTab(browser, server.secure);
  await waitFor("the precache", () =>
    first.evaluate(async () => (await navigator.serviceWorker.ready).active.state === "activated"),
  );
  await server.stop();
  await (await first.createCDPSession()).send("Network.clearBrowserCache");

  const tabs = [await openTab(browser, server.secure), await openTab(browser, server.secure)];
  const [a, b] = await Promise.all(tabs.map((tab) => tab.evaluate(() => report())));
  assert.deepEqual([a.ran + b.ran, a.value], [1, b.value]);
});

test("Vitest, with tabonce/testing", async () => {
  const home = await project("vite@8.4.6 vitest@5 jsdom@31", {
    "app.js": 'import { once } from "tabonce"; export const load = () => once("key", () => "app");',
    "app.test.js": `import { createBrowser } from "tabonce/testing";
      import { expect, test, vi } from "vitest";

      test("a mocked import is a tab", async () => {
        const browser = createBrowser();
        vi.doMock("tabonce", () => browser.tab());
        await (await import("./app.js")).load();
        expect(await browser.tab().once("key", () => "other")).toMatchObject({ ran: false, value: "app" });
      });

      test("fake timers drive a poll", async () => {
        vi.useFakeTimers();
        const [browser, job] = [createBrowser(), vi.fn()];
        for (const tab of [browser.tab(), browser.tab()]) {
          await tab.backend();
          tab.poll("key", { every: 60_000 }, job);
        }
        await vi.advanceTimersByTimeAsync(150_000);
        expect(job).toHaveBeenCalledTimes(3);
        browser.close();
      });`,
  });
  for (const environment of ["node", "jsdom"]) await sh(home, `npx vitest run --environment ${environment}`);
});

test("the package has types, and can be imported while rendering on a server", async () => {
  const home = await project("", "vite");
  write(home, { "tab.ts": 'import { createBrowser } from "tabonce/testing"; createBrowser().tab().forget("key");' });
  await sh(home, `"${root}/node_modules/.bin/tsc" --ignoreConfig --strict --noEmit --module nodenext main.ts tab.ts`);
  assert.equal(
    await sh(home, `node --input-type=module -e 'console.log(typeof (await import("tabonce")).once)'`),
    "function",
  );
});
