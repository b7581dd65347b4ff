// The part of puppeteer's Page that the tests use, over classic WebDriver.

import { EventEmitter } from "node:events";

const TIMEOUT = 60_000;

/**
 * Runs in the page. A WebDriver session runs one command at a time, so a slow call must not block it.
 * This answers "pending" after 50 ms, and the caller then polls by running it again without `start`.
 */
function startOrPoll(id, start, answer) {
  const key = Symbol.for("webdriver");
  if (!window[key]) {
    const errors = [];
    window[key] = { calls: new Map(), errors };
    addEventListener("error", ({ message }) => errors.push(message));
    addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
    console.error = (...args) => errors.push(args.join(" "));
  }
  const { calls, errors } = window[key];
  if (start) calls.set(id, (async () => ({ value: await start() }))());
  const call = calls.get(id) ?? Promise.reject("the page was left during the call");
  const pending = new Promise((resolve) => setTimeout(resolve, 50, { pending: true }));
  Promise.race([call, pending])
    .catch((error) => ({ thrown: String(error) }))
    .then((outcome) => {
      if (!outcome.pending) calls.delete(id);
      answer(JSON.stringify({ ...outcome, errors: errors.splice(0) }));
    });
}

const source = (value) => JSON.stringify(value) ?? "undefined";

/** Emits "pageerror" for errors since the page loaded, at the next `evaluate`. A blocked page holds up the others. */
class Page extends EventEmitter {
  /** A command that is sent while a script navigates the page may never be answered. */
  mustNavigateByDriver = true;
  #send;
  #calls = 0;
  #closed = false;

  constructor(send) {
    super();
    this.#send = send;
  }

  /** Arguments and the result travel as JSON. */
  async evaluate(fn, ...args) {
    const id = this.#calls++;
    let start = `() => (${fn})(${args.map(source)})`;
    for (const deadline = Date.now() + 3 * TIMEOUT; Date.now() < deadline; start = "null") {
      const script = `(${startOrPoll})(${id}, ${start}, arguments[0])`;
      const outcome = JSON.parse(await this.#send("POST", "/execute/async", { script, args: [] }));
      for (const error of outcome.errors) this.emit("pageerror", error);
      if ("thrown" in outcome) throw new Error(outcome.thrown);
      if (!outcome.pending) return outcome.value;
    }
    throw new Error(`timed out evaluating ${fn}`);
  }

  $eval(selector, fn) {
    return this.evaluate(`(selector) => (${fn})(document.querySelector(selector))`, selector);
  }

  $$eval(selector, fn) {
    return this.evaluate(`(selector) => (${fn})([...document.querySelectorAll(selector)])`, selector);
  }

  title() {
    return this.evaluate(() => document.title);
  }

  async #load(path, body) {
    await this.#send("POST", path, body);
    await this.evaluate(() => {}); // starts to collect errors
  }

  goto(url) {
    return this.#load("/url", { url });
  }

  reload() {
    return this.#load("/refresh", {});
  }

  goBack() {
    return this.#load("/back", {});
  }

  /** Any command brings its window to the front. */
  async bringToFront() {
    await this.#send("GET", "/window");
  }

  async close() {
    if (this.#closed) return;
    this.#closed = true;
    await this.#send("DELETE", "/window");
  }

  isClosed() {
    return this.#closed;
  }
}

async function request(method, url, body) {
  const response = await fetch(url, { method, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`${method} ${url}: ${value.error}: ${value.message}`);
  return value;
}

/** Starts a browser through the driver at `url`. */
export async function openSession(url, capabilities) {
  const { sessionId } = await request("POST", `${url}/session`, { capabilities: { alwaysMatch: capabilities } });
  const send = (method, path, body) => request(method, `${url}/session/${sessionId}${path}`, body);
  // The first window stays blank and open, since the session would end with its last.
  const first = await send("GET", "/window");
  let current = first;
  let queue = Promise.resolve();

  const sendTo = (handle, ...command) => {
    const result = queue.then(async () => {
      if (handle !== current) await send("POST", "/window", { handle });
      current = handle;
      return send(...command);
    });
    queue = result.catch(() => {});
    return result;
  };
  return {
    async newPage() {
      const { handle } = await sendTo(first, "POST", "/window/new", { type: "window" });
      return new Page((...command) => sendTo(handle, ...command));
    },
    close: () => send("DELETE", ""),
  };
}
