importScripts("/tabonce/tabonce.js");
self.onmessage = ({ data }) =>
  import("./suite.js").then((suite) => suite.runCases(data, postMessage)).then(postMessage, reportError);
