import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import puppeteer from "puppeteer-core";

const macChrome = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function find(variable, ...names) {
  const candidates = names.flatMap((name) => process.env.PATH.split(delimiter).map((dir) => resolve(dir, name)));
  const found = process.env[variable] ?? candidates.find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on PATH; install it, or set ${variable}`);
  return found;
}

// Reporting each WebSocket frame to the driver would double round trips.
const common = { headless: true, acceptInsecureCerts: true, networkEnabled: false, timeout: 120_000 };

/** A new profile. Hidden tabs are throttled as for a user, unless `throttle` is false. */
export function launchChromium({ args = [], throttle = true, ...options } = {}) {
  const unthrottling = [
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
  ];
  return puppeteer.launch({
    ...common,
    executablePath: find("CHROMIUM", "chromium", "chromium-browser", "google-chrome", macChrome),
    ignoreDefaultArgs: throttle ? unthrottling : [],
    args: [
      "--host-resolver-rules=MAP *.test 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--no-proxy-server",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      ...args,
    ],
    ...options,
  });
}

export function launchFirefox({ prefs = {} } = {}) {
  return puppeteer.launch({
    ...common,
    browser: "firefox",
    executablePath: find("FIREFOX", "firefox-esr", "firefox"),
    extraPrefsFirefox: {
      "network.dns.localDomains": "app.test,other.test,local.test,tabonce.test",
      "network.proxy.type": 0,
      ...prefs,
    },
  });
}

/** Opens a tab in a browser or a browser context. Its `errors` collects what a developer would see in red. */
export async function openTab(browser, url, options) {
  const tab = await browser.newPage(options);
  tab.errors = [];
  tab.on("pageerror", (error) => tab.errors.push(String(error?.message ?? error)));
  tab.on("console", (message) => {
    if (message.type() === "error" && !message.location().url?.endsWith("/favicon.ico"))
      tab.errors.push(message.text());
  });
  if (url) await tab.goto(url);
  return tab;
}
