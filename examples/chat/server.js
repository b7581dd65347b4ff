// The example's back end. It keeps everything in memory, and lets anyone sign in under any name.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { WebSocketServer } from "ws";

/** @typedef {{id: string, text: string}} Entry */
/** @typedef {{name: string, notes: Entry[], messages: Entry[], sockets: Set<import("ws").WebSocket>}} User */

/** @param {{expiresIn?: number}} settings  How many seconds an access token lasts. */
export function createBackEnd(settings = {}) {
  /** @type {Map<string, User>} */
  const users = new Map();
  /** @type {Map<string, {user: User, expires: number}>} */
  const accessTokens = new Map();
  /** @type {Map<string, {user: User, usedWith?: string, answer?: object}>} */
  const refreshTokens = new Map();

  /** @param {User} user */
  function issue(user) {
    const [access_token, refresh_token, expires_in] = [randomUUID(), randomUUID(), settings.expiresIn ?? 60];
    accessTokens.set(access_token, { user, expires: Date.now() + expires_in * 1000 });
    refreshTokens.set(refresh_token, { user });
    return { user: user.name, access_token, refresh_token, expires_in };
  }

  /** @param {string} token */
  function userOf(token) {
    const grant = accessTokens.get(token);
    return grant && Date.now() < grant.expires ? grant.user : undefined;
  }

  /** @type {(request: import("node:http").IncomingMessage, body: string) => [status: number, answer?: unknown]} */
  function handle({ method, url, headers }, body) {
    const key = String(headers["idempotency-key"] ?? randomUUID());
    if (url === "/api/login") {
      const user = users.get(body) ?? { name: body, notes: [], messages: [], sockets: new Set() };
      users.set(body, user);
      return [200, issue(user)];
    }
    // A refresh token works once. Only a retry of that same request gets the answer again.
    if (url === "/api/token") {
      const grant = refreshTokens.get(body);
      if (!grant || (grant.usedWith ?? key) !== key) return [400];
      grant.usedWith = key;
      grant.answer ??= issue(grant.user);
      return [200, grant.answer];
    }
    const user = userOf(headers.authorization?.replace("Bearer ", "") ?? "");
    if (!user) return [401];
    if (url !== "/api/notes") return [404];
    if (method === "GET") return [200, user.notes];
    if (body.length > 1000) return [422];
    if (!user.notes.some(({ id }) => id === key)) user.notes.push({ id: key, text: body });
    return [200];
  }

  const server = createServer(async (request, response) => {
    try {
      const [status, answer = null] = handle(request, await text(request));
      response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(answer));
    } catch {
      response.destroy();
    }
  });

  // A socket's first frame has its token, and the number of the last message that it has seen.
  new WebSocketServer({ server, path: "/api/socket" }).on("connection", (socket) => {
    /** @type {User | undefined} */
    let user;
    socket.on("error", () => socket.terminate());
    socket.on("close", () => user?.sockets.delete(socket));
    socket.on("message", (data) => {
      try {
        const { token, after, id, text } = JSON.parse(String(data));
        if (user) return post(user, { id, text });
        user = userOf(token);
        if (!user) return socket.close(4001);
        user.sockets.add(socket);
        for (const message of user.messages.slice(after)) socket.send(JSON.stringify(message));
        socket.send("ready");
      } catch {
        socket.close(1007);
      }
    });
  });

  /** @type {(user: User, entry: Entry) => void} */
  function post(user, entry) {
    if (user.messages.some(({ id }) => id === entry.id)) return;
    const message = { ...entry, number: user.messages.length + 1 };
    user.messages.push(message);
    for (const socket of user.sockets) socket.send(JSON.stringify(message));
  }

  return { server, users, accessTokens, refreshTokens, post };
}

if (process.argv[1] === import.meta.filename) {
  createBackEnd().server.listen(3000, "127.0.0.1", () => console.log("The back end is on http://127.0.0.1:3000"));
}
