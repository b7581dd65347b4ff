import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, root, startProcess, tempDir } from "./processes.mjs";
import { origins } from "./server.mjs";

/** A real Caddy in front of a loopback port. `reload` does what `caddy reload --force` does. */
export async function startCaddy(port) {
  const [own, admin, home] = [await freePort(), `127.0.0.1:${await freePort()}`, tempDir()];
  const proxy = { handler: "reverse_proxy", upstreams: [{ dial: `127.0.0.1:${port}` }] };
  const site = { listen: [`127.0.0.1:${own}`], automatic_https: { disable: true }, routes: [{ handle: [proxy] }] };
  const config = JSON.stringify({
    admin: { listen: admin, config: { persist: false } },
    apps: { http: { servers: { site } } },
  });
  const file = join(home, "caddy.json");
  writeFileSync(file, config);

  // Caddy refuses a request that looks like a browser's, as Node's do, unless it names this origin.
  const headers = { Origin: `http://${admin}` };
  const caddy = await startProcess(join(root, "bin/tools/caddy"), ["run", "--config", file], {
    url: new Request(`http://${admin}/config/`, { headers }),
    env: { HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home },
  });
  async function reload() {
    const response = await fetch(`http://${admin}/load`, {
      method: "POST",
      headers: { ...headers, "Content-Type": "application/json", "Cache-Control": "must-revalidate" },
      body: config,
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Caddy did not reload: ${text}`);
  }
  return Object.assign(caddy, origins(own), { reload });
}
