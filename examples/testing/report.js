// The code under test takes the API as an argument: a page passes `tabonce`, and a test a tab.
export const loadReport = async (tabonce, download) => (await tabonce.once("report", download)).value;
