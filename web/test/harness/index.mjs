export { launchChromium, launchFirefox, openTab } from "./browsers.mjs";
export { startCaddy } from "./caddy.mjs";
export { engines } from "./engines.mjs";
export { startFront } from "./front.mjs";
export { buildGo, freePort, root, startProcess, tempDir } from "./processes.mjs";
export { startProxy } from "./proxy.mjs";
export { built, origins, startArbiter, startServer } from "./server.mjs";
export { sleep, waitFor } from "./wait.mjs";
export { launchWebKit } from "./webkit.mjs";
