import "./shape.js";
import "./arguments.js";
import "./scheduling.js";
import "./aborts.js";
import "./snapshots.js";
import "./clients.js";

export { runCases } from "./framework.js";
