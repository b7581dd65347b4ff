// Another client, in a worker or a frame, that makes the calls it is sent.

if (self.importScripts) importScripts("/tabonce/tabonce.js");

const ends = new Map();
const calls = {
  hold: (name) =>
    new Promise((granted, failed) => {
      const callback = () => new Promise((end) => granted(void ends.set(name, end)));
      navigator.locks.request(name, callback).catch(failed);
    }),
  release: (name) => ends.get(name)(),
  steal: (name) => navigator.locks.request(name, { steal: true }, () => {}),
  isFree: (name) => navigator.locks.request(name, { ifAvailable: true }, (lock) => lock !== null),
  query: () => navigator.locks.query(),
};

async function serve({ data: [call, name], ports: [reply] }) {
  try {
    reply.postMessage({ value: await calls[call](name) });
  } catch (error) {
    reply.postMessage({ error: error instanceof DOMException ? error.name : String(error) });
  }
}

self.onmessage = serve;
self.onconnect = ({ ports: [port] }) => {
  port.onmessage = serve;
};
