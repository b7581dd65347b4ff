// The least that a page can do to take the arbiter's locks: the wire protocol with
// no lifeline, no resume and one request at a time. It shows the cost of the socket
// and the server alone, which on such a timed lease includes an fsync for each grant.

import type { Lock } from "./contenders";

enum Type {
  Hello = 1,
  Request,
  Release,
  Renew = 5,
  Heard = 66,
  Beat = 71,
}

const text = (ascii: string): number[] => [ascii.length, ...Array.from(ascii, (c) => c.charCodeAt(0))];

export async function bareSocket(): Promise<Lock> {
  const socket = Object.assign(new WebSocket(`ws://${location.host}/tabonce/ws`), { binaryType: "arraybuffer" });
  const send = (...message: number[]) => socket.send(new Uint8Array(message));
  let answered = () => {};
  const exchange = (...message: number[]) =>
    new Promise<void>((resolve) => {
      answered = resolve;
      send(...message);
    });
  socket.onmessage = ({ data }) => {
    const frame = new Uint8Array(data);
    let at = 0;
    for (; frame[at] === Type.Beat || frame[at] === Type.Heard; at++) {
      if (frame[at] === Type.Beat) send(Type.Renew);
      else while (frame[++at] >= 0x80);
    }
    if (at < frame.length) answered();
  };
  await new Promise((resolve) => socket.addEventListener("open", resolve));
  const [version, epoch, id, noFlags, none] = [1, 1, 1, 0, 0];
  await exchange(Type.Hello, version, noFlags, ...text("bare"), none, epoch, ...text("tab"), none);
  return async (name, held) => {
    await exchange(Type.Request, id, noFlags, ...text(name), none);
    await held();
    await exchange(Type.Release, id, noFlags);
  };
}
