// #region configure
importScripts("/lib/tabonce.js");
tabonce.configure({ assets: "/lib/", arbiter: "/tabonce/ws", forceArbiter: true });
// #endregion
tabonce.ifFree("sample", () => tabonce.backend()).then(({ value }) => postMessage(value));
