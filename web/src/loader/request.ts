// request() and query() of the Web Locks spec, up to where the request goes to Go.

import type { Ask, Scope } from "../contract";
import { checkSignal, onAbort, reasonOf } from "./abort";
import { checkClient, client } from "./client";
import { withSession } from "./library";

type Callback = (lock: unknown) => unknown;

/** Converts the arguments as Web IDL does: each is read once, and in this order. */
function convert(args: unknown[]): [Ask, AbortSignal | undefined, Callback] {
  const name = `${args[0]}`;
  const options = ((args.length > 2 ? args[1] : undefined) ?? {}) as Record<keyof LockOptions, unknown>;
  if (Object(options) !== options) throw new TypeError("The options are not an object.");
  const { ifAvailable, mode: given = "exclusive" } = options;
  const mode = `${given}`;
  if (mode !== "exclusive" && mode !== "shared") throw new TypeError(`"${mode}" is not a lock mode.`);
  const { signal } = options;
  checkSignal(signal);
  const { steal } = options;
  const callback = args[args.length > 2 ? 2 : 1];
  if (typeof callback !== "function") throw new TypeError("The callback is not a function.");
  return [{ name, mode, ifAvailable: !!ifAvailable, steal: !!steal }, signal, callback as Callback];
}

function whyUnsupported({ name, mode, ifAvailable, steal }: Ask, signal?: AbortSignal): string | undefined {
  if (name[0] === "-") return 'Names that start with "-" are reserved.';
  if (steal && ifAvailable) return "steal and ifAvailable cannot be used together.";
  if (steal && mode === "shared") return "steal needs the exclusive mode.";
  if (signal && (steal || ifAvailable)) return "signal cannot be used with steal or ifAvailable.";
  return undefined;
}

export function request(scope: Scope, args: unknown[], makeLock: (ask: Ask, token: number) => object) {
  return new Promise<unknown>((resolve, reject) => {
    const [ask, signal, callback] = convert(args);
    checkClient();
    const unsupported = whyUnsupported(ask, signal);
    if (unsupported) throw client.error("NotSupportedError", unsupported);
    if (signal?.aborted) throw reasonOf(signal);

    let over = false;
    let release: (() => void) | undefined;
    let result: Promise<unknown> | undefined;
    const end = (reason: unknown) => {
      over = true;
      ignoreAborts();
      release?.();
      reject(reason);
    };
    const ignoreAborts = onAbort(signal, () => end(reasonOf(signal)));
    const invoke = (lock: object | null) => new Promise((adopt) => adopt(callback(lock)));

    withSession((session) => {
      if (over) return;
      release = session.request(scope, ask, {
        granted(token) {
          if (over) return;
          ignoreAborts();
          result = invoke(makeLock(ask, token));
          result.then(release, release);
        },
        busy: () => resolve(invoke(null)),
        ended: end,
        released: () => result?.then(resolve, reject),
      });
    }, end);
  });
}

export function query(scope: Scope) {
  return new Promise<LockManagerSnapshot>((resolve, reject) => {
    checkClient();
    withSession((session) => session.query(scope).then(resolve, reject), reject);
  });
}
