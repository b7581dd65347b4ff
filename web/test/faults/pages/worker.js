importScripts("/tabonce/tabonce.js", "actor.js");
globalThis.note = (...args) => postMessage(args);
globalThis.onmessage = ({ data }) => actions[data]();
