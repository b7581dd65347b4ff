// What the tabs connect to, and the faults that it can have.

import { rmSync } from "node:fs";
import { join } from "node:path";
import * as harness from "../../web/test/harness/index.mjs";

const LEASE = 4_000;
const { sleep } = harness;

process.env.GOFLAGS = `${process.env.GOFLAGS ?? ""} -tags=embed`;
const command = await harness.buildGo("./bench/soak/server");

/** @param {boolean} withArbiter */
async function startServer(withArbiter) {
  const [port, data] = [await harness.freePort(), harness.tempDir()];
  const settings = {
    http: port,
    data,
    reports: join(harness.tempDir(), "reports.db"),
    static: join(harness.root, "bench/soak/page"),
    lease: `${LEASE}ms`,
    origins: "*",
    "no-arbiter": !withArbiter,
  };
  const args = Object.entries(settings).map(([flag, value]) => `-${flag}=${value}`);
  const url = `http://127.0.0.1:${port}`;
  return Object.assign(await harness.startProcess(command, args, { url: `${url}/data` }), { port, data, url });
}

/**
 * The server of the pages and the jobs' API, behind a proxy. `restarts` are the faults that end its process.
 * @param {boolean} withArbiter
 */
export async function startApp(withArbiter) {
  const server = await startServer(withArbiter);
  const proxy = await harness.startProxy(server.port);
  const restarts = {
    async killServer() {
      await server.kill();
      await sleep(Math.random() * 2_000);
      await server.start();
    },
    async loseStore() {
      await server.kill();
      rmSync(server.data, { recursive: true });
      await server.start();
    },
  };
  return {
    server,
    proxy,
    faults: { cutRequests: proxy.cut },
    restarts: withArbiter ? restarts : { killServer: restarts.killServer },
    close: () => Promise.all([server.stop(), proxy.close()]),
  };
}

/**
 * The way to the arbiter in `server`: a proxy for each tab, then Caddy, then a load balancer.
 * @param {{port: number}} server
 * @param {number} tabCount
 */
export async function startArbiterRoute(server, tabCount) {
  const stray = await startServer(true);
  let split = false;
  const balancer = await harness.startProxy(() => (split && Math.random() < 0.5 ? stray : server).port);
  const caddy = await harness.startCaddy(balancer.port);
  const proxies = await Promise.all(Array.from({ length: tabCount }, () => harness.startProxy(caddy.port)));
  const faults = {
    cutSockets() {
      for (const proxy of proxies) proxy.cut();
    },
    async isolateTab() {
      const proxy = proxies[Math.floor(Math.random() * tabCount)];
      proxy.stall();
      await sleep(Math.random() * 2 * LEASE);
      proxy.heal();
    },
    reloadCaddy: caddy.reload,
    /** For a while, half of the new sockets go to an arbiter with another store. */
    async splitStores() {
      split = true;
      balancer.cut();
      await sleep(Math.random() * LEASE);
      split = false;
      balancer.cut();
    },
  };
  const close = () => Promise.all([stray.stop(), caddy.stop(), ...[balancer, ...proxies].map((each) => each.close())]);
  return { proxies, faults, close };
}
