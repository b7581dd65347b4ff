importScripts("/tabonce/tabonce.js", "actions.js");

// Notes go to the pages that this worker serves: one, unless it is shared.
const pages = self.postMessage ? [self] : [];
const runAction = ({ data }) => actions[data]();
globalThis.onmessage = runAction;
globalThis.onconnect = ({ ports: [port] }) => {
  pages.push(port);
  port.onmessage = runAction;
};

// A cached page hears nothing from its worker, so ticks also go to any tab that listens.
const ticks = new BroadcastChannel("ticks");
globalThis.note = (...args) => {
  for (const page of pages) page.postMessage(args);
  if (args[0] === "tick") ticks.postMessage(Date.now());
};

Object.assign(actions, { greet: () => note("greeted"), close: () => close() });
