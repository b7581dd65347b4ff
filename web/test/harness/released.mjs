import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { root, tempDir } from "./processes.mjs";

const RELEASE = "e4d1c5d";
const run = promisify(execFile);

/** The folder of the first release's loader and WASM. They are built from git's history, once. */
export async function releasedAssets() {
  const folder = join(root, "bin", `released-${RELEASE}`);
  if (existsSync(folder)) return folder;

  const [source, draft] = [tempDir(), mkdtempSync(`${folder}-`)];
  try {
    await run("git", ["archive", "--output", join(source, "source.tar"), RELEASE], { cwd: root });
    await run("tar", ["-xf", "source.tar"], { cwd: source });
    await run("go", ["run", "-trimpath=false", "./cmd/assets", "-quick", "-o", draft], { cwd: source });
    // Another test file may have built it meanwhile.
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
