// Notes go to sessionStorage, so that they outlive the document and can be made while it is being left.
globalThis.note = (what, detail) => {
  const notes = JSON.parse(sessionStorage.notes ?? "[]");
  if (what === "tick" && notes.at(-1).what === what) notes.pop(); // the last of a run is enough
  sessionStorage.notes = JSON.stringify([...notes, { what, detail, at: Date.now() }]);
};

for (const event of ["pagehide", "pageshow"]) addEventListener(event, (e) => note(event, e.persisted));
for (const event of ["freeze", "resume"]) document.addEventListener(event, () => note(event));

Object.assign(actions, {
  inWorker(action) {
    globalThis.worker = new Worker(`worker.js${location.search}`);
    worker.onmessage = ({ data }) => note(...data);
    worker.postMessage(action);
  },
  inSharedWorker(action) {
    globalThis.shared ??= new SharedWorker("worker.js");
    shared.port.onmessage = ({ data }) => note(...data);
    shared.port.postMessage(action);
  },
  /** Keeps the time of the last tick of any tab's worker in `workerTicked`. */
  hearWorkers() {
    globalThis.ticks = new BroadcastChannel("ticks");
    ticks.onmessage = ({ data }) => {
      globalThis.workerTicked = data;
    };
  },
  async inFrame(action) {
    globalThis.frame = Object.assign(document.createElement("iframe"), { src: location.href });
    await new Promise((resolve) => document.body.appendChild(frame).addEventListener("load", resolve));
    frame.contentWindow.actions[action]();
  },
});
