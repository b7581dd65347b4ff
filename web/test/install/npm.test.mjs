import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { freePort, root, startArbiter, startProcess, startServer, tempDir } from "../harness/index.mjs";
import { snapshot } from "./snapshot.mjs";
import { assertServesAJobOnce, example, sh } from "./steps.mjs";

async function viteApp(source) {
  const home = tempDir();
  cpSync(example("vite"), home, { recursive: true });
  writeFileSync(join(home, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await sh(home, `npm install --prefer-offline vite@8.3.4 "${source}"`);
  return home;
}

/** The built app carries the files that belong to its loader. */
async function assertBuilds(t, home) {
  await sh(home, "npx vite build");
  assert.match(await sh(home, "ls dist/assets"), /tabonce-.*\.wasm/);
  const server = await startServer({ pages: join(home, "dist") });
  t.after(() => server.stop());
  await assertServesAJobOnce(server.port);
}

test("a Vite app with the tarball", async (t) => {
  const dist = tempDir();
  await sh(await snapshot(), `make dist DIST="${dist}" PLATFORMS=`);
  const home = await viteApp(await sh(dist, 'ls "$PWD"/*.tgz'));

  await t.test("builds", (t) => assertBuilds(t, home));

  await t.test("runs on the development server", async (t) => {
    const [arbiter, port] = [await startArbiter(), await freePort()];
    t.after(() => arbiter.stop());
    const config = join(home, "vite.config.ts");
    writeFileSync(config, readFileSync(config, "utf8").replace("8080", arbiter.port));
    const env = { ...process.env, __VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS: "app.test" };
    const args = ["--host", "127.0.0.1", "--port", port, "--strictPort"];
    const vite = await startProcess("node_modules/.bin/vite", args, {
      cwd: home,
      env,
      url: `http://127.0.0.1:${port}`,
    });
    t.after(() => vite.stop());
    await assertServesAJobOnce(port);
  });

  await t.test("has types, and can be imported while rendering on a server", async () => {
    await sh(home, `"${root}/node_modules/.bin/tsc" --ignoreConfig --strict --noEmit --module nodenext main.ts`);
    assert.equal(
      await sh(home, `node --input-type=module -e 'console.log(typeof (await import("tabonce")).once)'`),
      "function",
    );
  });
});

test("a Vite app with the package from a git URL", async (t) => {
  await assertBuilds(t, await viteApp(`git+file://${await snapshot()}`));
});
