// The tabs, and the faults that they can have.

import { crash, openTab, setLifecycle, sleep } from "../../web/test/harness/index.mjs";

const LONGEST_PAUSE = 4_000;

/** @param {number} ms */
function blockPage(ms) {
  for (const end = Date.now() + ms; Date.now() < end;);
}

/** Deletes all but the jobs' database, since the soak test counts on their markers. */
async function deleteLockDatabases() {
  const remove = ({ name }) => new Promise((onsuccess) => Object.assign(indexedDB.deleteDatabase(name), { onsuccess }));
  const databases = (await indexedDB.databases()).filter(({ name }) => !name.includes("jobs"));
  const timeout = new Promise((_, reject) => setTimeout(reject, 30_000, new Error("a deletion has hung")));
  await Promise.race([Promise.all(databases.map(remove)), timeout]);
}

/**
 * Opens a tab at each URL. The first is never reloaded or replaced, so that a leak in it has time to show.
 * @param {import("puppeteer-core").Browser} browser
 * @param {string} engine
 * @param {string[]} urls
 */
export async function openTabs(browser, engine, urls) {
  const tabs = [];
  for (const url of urls) tabs.push(await openTab(browser, url));

  /** @param {number} from */
  const anyTab = (from = 0) => tabs[from + Math.floor(Math.random() * (tabs.length - from))];

  /** @param {import("puppeteer-core").Page} tab */
  async function replace(tab) {
    const i = tabs.indexOf(tab);
    await tab.close();
    tabs[i] = await openTab(browser, urls[i]);
  }

  const faults = {
    reload: () => anyTab(1).reload(),
    close: () => replace(anyTab(1)),
    block: () => anyTab().evaluate(blockPage, Math.random() * LONGEST_PAUSE),
    deleteDatabases: () => anyTab().evaluate(deleteLockDatabases),
  };
  // The other engines' drivers have no command for these.
  const chromiumFaults = {
    async crash() {
      const tab = anyTab(1);
      await crash(tab);
      await replace(tab);
    },
    async freeze() {
      const tab = anyTab();
      await setLifecycle(tab, "frozen");
      await sleep(Math.random() * LONGEST_PAUSE);
      await setLifecycle(tab, "active");
    },
  };
  const [first] = tabs;

  /** The bytes that the first tab uses. Only Chromium's driver can tell those of the JavaScript heap. */
  async function memory() {
    const go = await first.evaluate(() => goMemory.buffer.byteLength);
    if (engine !== "chromium") return { go };
    const session = await first.createCDPSession();
    await session.send("HeapProfiler.collectGarbage");
    const script = (await session.send("Runtime.getHeapUsage")).usedSize;
    await session.detach();
    return { go, script };
  }

  return { first, memory, faults: { ...faults, ...(engine === "chromium" && chromiumFaults) } };
}
