// The part of the library's JavaScript that can wait until it is needed.

import type { Runtime } from "./contract";
import { run as runProgram } from "./runtime/go";
import { start as startLibrary } from "./runtime/library";

export const run: Runtime["run"] = (module) => runProgram(module);
export const start: Runtime["start"] = startLibrary;
