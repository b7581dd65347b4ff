import assert from "node:assert/strict";
import { test } from "node:test";
// #region test
import { createBrowser } from "tabonce/testing";
import { loadReport } from "./report.js";

test("two tabs download the report once", async () => {
  const browser = createBrowser();
  let downloads = 0;
  const download = async () => `report ${++downloads}`;

  const reports = await Promise.all([loadReport(browser.tab(), download), loadReport(browser.tab(), download)]);

  assert.deepEqual(reports, ["report 1", "report 1"]);
});
// #endregion
