// call() and enqueue(), each of which is one packet to Go and one back.

import type { Invocation } from "../contract";
import { onAbort, reasonOf } from "../loader/abort";
import { flush, PacketKind, send, textOf } from "./batch";
import { decode } from "./json";
import type { Port } from "./port";

export function roundTrip(
  port: Port,
  invocation: Invocation,
  resolve: (value: unknown) => void,
  reject: (reason: unknown) => void,
): void {
  const { helper, key, signal, options, json, method, began } = invocation;
  const { realm } = port.client;
  const close = () => {
    ignoreAborts();
    port.close(id);
  };
  const cancel = () => {
    close();
    flush();
    port.go.cancel(id);
  };
  const id = port.open({
    receive() {},
    receivePacket({ kind, text, data }) {
      close();
      if (kind === PacketKind.Thrown) return reject(Object.assign(new realm.Error(textOf(data)), { name: text }));
      if (kind === PacketKind.Failed) return reject(port.client.error(text, textOf(data)));
      const result = decode(realm, data);
      if (result) resolve(result.value);
      else reject(port.client.error("DataError", "The method ran, but its value is not JSON."));
    },
    fail(failure) {
      close();
      reject(port.error(failure));
    },
    abandon: cancel,
  });
  const ignoreAborts = onAbort(signal, () => {
    cancel();
    reject(reasonOf(signal));
  });
  if (helper === "call") send(port, key, PacketKind.Call, id, Number(options.retry), json, method);
  else send(port, key, PacketKind.Enqueue, id, began ?? Date.now(), json);
}
