import { launchChromium, launchFirefox } from "./browsers.mjs";
import { launchWebKit } from "./webkit.mjs";

/** The launcher of each browser engine. */
export const engines = { chromium: launchChromium, firefox: launchFirefox, webkit: launchWebKit };
