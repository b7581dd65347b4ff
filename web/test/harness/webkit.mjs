// WebKitGTK on a virtual display. Its driver opens only private sessions, and one at a time.

import { once } from "node:events";
import { freePort, spawnChild, startProcess, tempDir } from "./processes.mjs";
import { startResolver } from "./resolver.mjs";
import { openSession } from "./webdriver.mjs";

async function startDisplay() {
  const xvfb = spawnChild("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "800x600x24"]);
  xvfb.stderr.resume();
  const failed = once(xvfb, "exit").then(([code]) => Promise.reject(new Error(`Xvfb exited with ${code}`)));
  const [number] = await Promise.race([once(xvfb.stdout, "data"), failed]);
  return { name: `:${Number(number)}`, close: () => xvfb.kill() };
}

/** A browser process with a profile of its own. */
async function startProfile(display, resolver) {
  const [port, home] = [await freePort(), tempDir()];
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_RUNTIME_DIR: home,
    DISPLAY: display.name,
    NO_AT_BRIDGE: "1",
    WEBKIT_DISABLE_COMPOSITING_MODE: "1",
    WEBKIT_DISABLE_DMABUF_RENDERER: "1",
  };
  const url = `http://127.0.0.1:${port}`;
  const flags = [`--port=${port}`, "--host=127.0.0.1"];
  const driver = await startProcess("WebKitWebDriver", flags, { url: `${url}/status`, env });
  try {
    // WebKit has no setting that maps host names, so a proxy does that.
    const proxy = { proxyType: "manual", httpProxy: `127.0.0.1:${resolver.port}` };
    const session = await openSession(url, { acceptInsecureCerts: true, proxy });
    return { newPage: session.newPage, close: () => session.close().finally(driver.stop) };
  } catch (error) {
    await driver.stop();
    throw error;
  }
}

/** A part of puppeteer's Browser. Each tab is a window, so none is ever hidden. */
export async function launchWebKit() {
  const display = await startDisplay();
  const resolver = await startResolver();
  const closers = [];
  async function createBrowserContext() {
    const { newPage, close } = await startProfile(display, resolver);
    let closing;
    const closeOnce = () => (closing ??= close());
    closers.push(closeOnce);
    return { newPage, close: closeOnce };
  }
  let own;
  return {
    createBrowserContext,
    async newPage() {
      own ??= createBrowserContext();
      return (await own).newPage();
    },
    async close() {
      await Promise.allSettled(closers.map((close) => close()));
      resolver.close();
      display.close();
    },
  };
}
