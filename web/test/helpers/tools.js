// For the functions that tests evaluate in a page.

const gates = new Map();
function latch(name) {
  if (!gates.has(name)) gates.set(name, Promise.withResolvers());
  return gates.get(name);
}

/** Resolves to what pass(name, value) is given, before or after. */
globalThis.gate = (name) => latch(name).promise;
globalThis.pass = (name, value) => latch(name).resolve(value);

/** A job that passes "<name> started", and returns what gate "<name> end" gives. */
globalThis.gated = (name) => () => {
  pass(`${name} started`);
  return gate(`${name} end`);
};

/** Keeps the promise of a call as `running`, and waits for its gated job to start. */
globalThis.begin = (name, call) => {
  globalThis.running = call;
  return gate(`${name} started`);
};

/** How a call ended, in a form that can leave the page. */
globalThis.outcome = (promise) =>
  promise.then(
    (value) => ({ value }),
    (error) => ({
      error: error?.name,
      message: error?.message,
      ran: error?.ran,
      ...(error?.ran && { returned: error.value }),
    }),
  );

globalThis.aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve))).then(
    () => signal.reason,
  );

globalThis.until = async (condition) => {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 10));
};

globalThis.unhandled = [];
addEventListener("unhandledrejection", ({ reason }) => unhandled.push(String(reason)));
