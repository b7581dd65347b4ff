// call() and enqueue(), which are one letter to Go and one back.

import type { Order } from "../contract";
import { onAbort, reasonOf } from "../loader/abort";
import type { Caller } from "./caller";
import { decode } from "./json";
import { flush, Kind, send, textOf } from "./mail";

export function request(
  caller: Caller,
  order: Order,
  resolve: (value: unknown) => void,
  reject: (reason: unknown) => void,
): void {
  const { helper, key, signal, options, json, method, began } = order;
  const { realm } = caller.client;
  const close = () => {
    ignoreAborts();
    caller.close(id);
  };
  const cancel = () => {
    close();
    flush();
    caller.go.cancel(id);
  };
  const id = caller.open({
    hear() {},
    read({ kind, text, data }) {
      close();
      if (kind === Kind.Thrown) return reject(Object.assign(new realm.Error(textOf(data)), { name: text }));
      if (kind === Kind.Failed) return reject(caller.client.error(text, textOf(data)));
      const result = decode(realm, data);
      if (result) resolve(result.value);
      else reject(caller.client.error("DataError", "The method ran, but its value is not JSON."));
    },
    fail(failure) {
      close();
      reject(caller.error(failure));
    },
    abandon: cancel,
  });
  const ignoreAborts = onAbort(signal, () => {
    cancel();
    reject(reasonOf(signal));
  });
  if (helper === "call") send(caller, key, Kind.Call, id, Number(options.retry), json, method);
  else send(caller, key, Kind.Enqueue, id, began ?? Date.now(), json);
}
