import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startArbiter, startServer, tempDir } from "../harness/index.mjs";
import { snapshot } from "./snapshot.mjs";
import { assertServesAJobOnce, example, sh } from "./steps.mjs";

test("the archive works with no Go on PATH", async (t) => {
  const [dist, home] = [tempDir(), tempDir()];
  await sh(await snapshot(), `make dist DIST="${dist}" PLATFORMS="$(go env GOOS)/$(go env GOARCH)"`);
  await sh(dist, "shasum -a 256 -c SHA256SUMS");
  await sh(home, `tar -xzf "${dist}"/*.tar.gz`);
  const folder = join(home, readdirSync(home)[0]);
  assert.match(readFileSync(join(folder, "THIRD_PARTY_LICENSES"), "utf8"), /==== modernc\.org\/sqlite\n\n\s*\w/);

  const bare = { cwd: home, env: { PATH: "" } };
  const server = await startServer({ command: join(folder, "devserver"), pages: example("page"), ...bare });
  t.after(() => server.stop());
  await assertServesAJobOnce(server.port);

  const arbiter = await startArbiter({ command: join(folder, "arbiter"), ...bare });
  t.after(() => arbiter.stop());
  assert.equal((await fetch(`${arbiter.url}/tabonce/tabonce.js`)).status, 200);
});
