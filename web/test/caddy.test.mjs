// Other tests rely on Caddy closing WebSockets when it reloads. This one checks that it still does.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { test } from "node:test";
import { startCaddy } from "./harness/index.mjs";

const upgrade = { Connection: "Upgrade", Upgrade: "websocket" };

/** The code in a close frame from a client, which may be masked. */
function closeCode(frame) {
  assert.equal(frame[0], 0x88, "it is not a close frame");
  const masked = frame[1] & 0x80;
  return masked ? frame.readUInt16BE(2) ^ frame.readUInt16BE(6) : frame.readUInt16BE(2);
}

test("on a reload and on a stop, Caddy tells the back end that a live client has gone away", async (t) => {
  const backEnd = createServer();
  await once(backEnd.listen(0, "127.0.0.1"), "listening");
  t.after(() => backEnd.close());
  const caddy = await startCaddy(backEnd.address().port);
  t.after(() => caddy.stop());

  for (const act of [caddy.reload, caddy.reload, caddy.stop]) {
    const asking = request(`http://127.0.0.1:${caddy.port}`, { headers: upgrade }).end();
    const [, server] = await once(backEnd, "upgrade");
    t.after(() => server.destroy());
    server.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
    const [, client] = await once(asking, "upgrade");
    t.after(() => client.destroy());
    client.write("x"); // once this is through, Caddy has the socket on its list
    await once(server, "data");

    const [[frame]] = await Promise.all([once(server, "data"), act()]);
    assert.equal(closeCode(frame), 1001);
  }
});
