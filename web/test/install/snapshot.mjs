import { root, tempDir } from "../harness/index.mjs";
import { sh } from "./steps.mjs";

/** A new git repository with the work tree as it is now, less what git ignores. */
export async function snapshot() {
  const folder = tempDir();
  const git = `git --git-dir="${folder}/.git" --work-tree="${root}" -c user.name=test -c user.email=test@example.com`;
  await sh(folder, "git init -q -b main");
  await sh(root, `${git} add -A && ${git} commit -q --no-gpg-sign --no-verify -m Snapshot`);
  await sh(folder, "git checkout-index -a");
  return folder;
}
