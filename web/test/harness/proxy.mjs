import { once } from "node:events";
import { connect, createServer } from "node:net";
import { origins } from "./server.mjs";

/** One connection through the proxy. A stalled link holds back everything, its end included. */
class Link {
  stalled = false;
  webSocket = false;
  #queue = [];
  #timer;

  constructor(proxy, client, server) {
    this.sockets = [client, server];
    client.once("data", (head) => (this.webSocket = /upgrade: websocket/i.test(head)));
    for (const [from, to] of [this.sockets, [server, client]]) {
      from.on("data", (data) => this.#carry(proxy.delay, () => to.write(data)));
      from.on("close", () => this.#carry(proxy.delay, () => to.end()));
      from.on("error", () => {});
    }
  }

  #carry(delay, deliver) {
    this.#queue.push({ due: performance.now() + delay, deliver });
    this.#flush();
  }

  #flush() {
    clearTimeout(this.#timer);
    while (!this.stalled && this.#queue.length > 0) {
      const wait = this.#queue[0].due - performance.now();
      if (wait > 0) {
        this.#timer = setTimeout(() => this.#flush(), wait);
        return;
      }
      this.#queue.shift().deliver();
    }
  }

  cut() {
    this.#queue = [];
    for (const socket of this.sockets) socket.destroy();
  }

  stall() {
    this.stalled = true;
  }

  flow() {
    this.stalled = false;
    this.#flush();
  }
}

/**
 * A TCP proxy to a loopback port, or to the one that a function picks each time.
 * `delay` is in ms each way. `cut` drops the open links;
 * `refuse` and `stall` also apply to new ones, until `heal`. `accepted` counts connections.
 */
export async function startProxy(port, { delay = 0 } = {}) {
  const links = new Set();
  let fault;
  const apply = (name) => {
    for (const link of links) link[name]();
  };
  const server = createServer({ noDelay: true }, (client) => {
    const link = new Link(proxy, client, connect({ host: "127.0.0.1", port: port.call?.() ?? port, noDelay: true }));
    proxy.accepted++;
    links.add(link);
    Promise.all(link.sockets.map((socket) => new Promise((closed) => socket.on("close", closed)))).then(() =>
      links.delete(link),
    );
    if (fault) link[fault]();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    ...origins(server.address().port),
    delay,
    links,
    accepted: 0,
    webSockets: () => [...links].filter((link) => link.webSocket),
    cut: () => apply("cut"),
    refuse() {
      fault = "cut";
      apply(fault);
    },
    stall() {
      fault = "stall";
      apply(fault);
    },
    heal() {
      fault = undefined;
      apply("flow");
    },
    close() {
      server.close();
      apply("cut");
    },
  };
  return proxy;
}
