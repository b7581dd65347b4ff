// The part of the library's JavaScript that can wait until it is needed.

import type { Runtime } from "./contract";
import { run as runProgram, standardGo } from "./runtime/go";

export { fits, start } from "./runtime/library";
export const run: Runtime["run"] = async (module) => ({ exited: (await runProgram(standardGo, module)).exited });
