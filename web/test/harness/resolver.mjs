import { once } from "node:events";
import { connect, createServer } from "node:net";

const LOCAL_REQUEST = /^[A-Z]+ (?:http|ws):\/\/(?:localhost|127\.0\.0\.1|[\w.-]+\.test):(\d+)\//;

/**
 * An HTTP proxy that takes *.test to loopback, and refuses other hosts. WebKit uses a connection
 * for one origin only, so its first request says where all of it goes.
 */
export async function startResolver() {
  const server = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    client.once("data", (head) => {
      const port = LOCAL_REQUEST.exec(head)?.[1];
      if (!port) return client.destroy();
      const onward = connect({ host: "127.0.0.1", port, noDelay: true }).on("error", () => client.destroy());
      onward.write(head);
      client.on("close", () => onward.end());
      client.pipe(onward).pipe(client);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, close: () => server.close() };
}
