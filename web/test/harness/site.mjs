import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { freePort } from "./processes.mjs";
import { origins } from "./server.mjs";

/**
 * A web site for one test: a reverse proxy to `port`, with routes of its own. A route is
 * {status, type, headers, body} or a handler (req, res, forward). `requests` logs each path.
 * Its `local` origin has files but no arbiter, and a loader that is set to the local fallback.
 */
export async function startSite(port, routes = {}) {
  const requests = [];
  const sockets = new Set();
  const staticHost = {
    "/tabonce/ws": { status: 404 },
    async "/tabonce/tabonce.js"(_, res) {
      const loader = await (await fetch(`http://127.0.0.1:${port}/tabonce/tabonce.js`)).text();
      res.setHeader("Content-Type", "text/javascript").end(`${loader};tabonce.configure({fallback: "local"})`);
    },
  };
  const route = (req) => {
    const { pathname } = new URL(req.url, "http://site");
    requests.push(pathname);
    return routes[pathname] ?? (req.headers.host.startsWith("local.test") ? staticHost[pathname] : undefined);
  };
  // No idle connection is timed out or reused here, since one end could close it just as the other sends a request.
  const forward = (req, res) => {
    const onward = request({
      host: "127.0.0.1",
      port,
      method: req.method,
      path: req.url,
      headers: req.headers,
      agent: false,
    });
    onward.on("response", (answer) => answer.pipe(res.writeHead(answer.statusCode, answer.headers)));
    req.pipe(onward.on("error", () => res.destroy()));
  };
  const server = createServer({ keepAliveTimeout: 0 }, (req, res) => {
    const own = route(req) ?? forward;
    if (typeof own === "function") return own(req, res, forward);
    res
      .writeHead(own.status ?? 200, { "Content-Type": own.type ?? "text/html; charset=utf-8", ...own.headers })
      .end(own.body);
  });
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  server.on("upgrade", (req, socket) => {
    socket.on("error", () => {});
    const own = route(req);
    if (own) return socket.end(`HTTP/1.1 ${own.status ?? 404} No\r\nContent-Length: 0\r\n\r\n`);
    const onward = connect({ host: "127.0.0.1", port, noDelay: true }).on("error", () => socket.destroy());
    const headers = Object.entries(req.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${req.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
    socket.on("close", () => onward.end());
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(await freePort(), "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  const own = origins(server.address().port);
  return { ...own, local: `http://local.test:${own.port}`, routes, requests, close };
}
