importScripts("/tabonce/tabonce.js");
self.onmessage = ({ data }) =>
  import("./suite.js").then((suite) => suite.runCases(data)).then(postMessage, reportError);
