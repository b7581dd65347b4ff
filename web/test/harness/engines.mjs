import { launchChromium, launchFirefox } from "./browsers.mjs";
import { launchWebKit } from "./webkit.mjs";

/** The launcher of each browser engine. */
export const engines = { chromium: launchChromium, firefox: launchFirefox, webkit: launchWebKit };

/** How many tests may share a browser at once. Firefox's driver cannot open a tab while the one in front is closing. */
export const concurrencyIn = (engine) => (engine === "firefox" ? 1 : 2);
