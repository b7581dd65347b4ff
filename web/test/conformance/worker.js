importScripts("/tabonce/tabonce.js");
onmessage = async ({ data }) => postMessage(await (await import("./suite.js")).runCases(data));
