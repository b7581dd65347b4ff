// The go command fetches this module from a git URL, as docs/install.md describes.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { freePort, root, startProcess, startServer, tempDir } from "../harness/index.mjs";
import { snapshot } from "./snapshot.mjs";
import { assertServesAJobOnce, example, sh } from "./steps.mjs";

const module = "github.com/tabonce/tabonce";
let env;

before(async () => {
  env = {
    GOPRIVATE: module,
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.file://${await snapshot()}.insteadOf`,
    GIT_CONFIG_VALUE_0: `https://${module}`,
    // The snapshot stays out of the real module cache, which supplies the other modules.
    GOMODCACHE: tempDir(),
    GOFLAGS: "-modcacherw",
    GOPROXY: `file://${await sh(root, "go mod download && go env GOMODCACHE")}/cache/download`,
    GOSUMDB: "off",
    GIT_ALLOW_PROTOCOL: "file",
  };
});

test("go install gives a devserver that builds its own files", async (t) => {
  const home = tempDir();
  await sh(home, `go install ${module}/cmd/devserver@main`, { ...env, GOBIN: home });
  const options = { cwd: home, env: { ...process.env, ...env }, timeout: 300_000 };
  const server = await startServer({ command: join(home, "devserver"), pages: example("page"), ...options });
  t.after(() => server.stop());
  await assertServesAJobOnce(server.port);
});

test("a new module builds its own page and server", async (t) => {
  const home = tempDir();
  cpSync(example("goapp"), home, { recursive: true, filter: (file) => !/public.tabonce|\.wasm$/.test(file) });
  await sh(
    home,
    `go mod init example.com/app && go get -tool ${module}/cmd/assets@main && go get ./... && GOOS=js GOARCH=wasm go get ./page`,
    env,
  );
  await sh(home, "go generate && go build", env);

  const inPage = await sh(home, "GOOS=js GOARCH=wasm go list -deps ./page", env);
  assert.match(inPage, /locks\/jobs/);
  assert.doesNotMatch(inPage, /sqlite|pgx|database\/sql|chromedp|esbuild|net\/http/);

  const port = await freePort();
  const server = await startProcess(join(home, "app"), ["-http", `127.0.0.1:${port}`], {
    cwd: home,
    url: `http://127.0.0.1:${port}`,
  });
  t.after(() => server.stop());
  await assertServesAJobOnce(port);
});
