import { once } from "node:events";
import { connect, createServer } from "node:net";
import { freePort } from "./processes.mjs";
import { origins } from "./server.mjs";

/** One connection through the proxy. A stalled connection holds back everything, its end included. */
class Connection {
  stalled = false;
  webSocket = false;
  #queue = [];
  #timer;

  constructor(proxy, client, server) {
    this.sockets = [client, server];
    client.once("data", (head) => (this.webSocket = /upgrade: websocket/i.test(head)));
    for (const [from, to] of [this.sockets, [server, client]]) {
      from.on("data", (data) => this.#enqueue(proxy.delay, () => to.write(data)));
      from.on("close", () => this.#enqueue(proxy.delay, () => to.end()));
      from.on("error", () => {});
    }
  }

  #enqueue(delay, deliver) {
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

  resume() {
    this.stalled = false;
    this.#flush();
  }
}

/**
 * A TCP proxy to a loopback port, or to the one that a function picks each time.
 * `delay` is in ms each way. `cut` drops the open connections;
 * `refuse` and `stall` also apply to new ones, until `heal`. `accepted` counts connections.
 */
export async function startProxy(port, { delay = 0 } = {}) {
  const connections = new Set();
  let fault;
  const apply = (name) => {
    for (const connection of connections) connection[name]();
  };
  const server = createServer({ noDelay: true }, (client) => {
    const connection = new Connection(
      proxy,
      client,
      connect({ host: "127.0.0.1", port: port.call?.() ?? port, noDelay: true }),
    );
    proxy.accepted++;
    connections.add(connection);
    Promise.all(connection.sockets.map((socket) => new Promise((closed) => socket.on("close", closed)))).then(() =>
      connections.delete(connection),
    );
    if (fault) connection[fault]();
  });
  await once(server.listen(await freePort(), "127.0.0.1"), "listening");
  const proxy = {
    ...origins(server.address().port),
    delay,
    connections,
    accepted: 0,
    webSockets: () => [...connections].filter((connection) => connection.webSocket),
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
      apply("resume");
    },
    close() {
      server.close();
      apply("cut");
    },
  };
  return proxy;
}
