// This compiles only if the package's types say what happens.

import { call, drain, get, once, poll, refresh, type ServiceName, serve, subscribe, watch } from "tabonce";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;

is<number>()((await refresh("k", { maxAge: 1 }, ({ signal }) => Number(signal.aborted))).value);
is<number>()((await refresh<number>("k", { valid: (n) => n > 0 }, ({ previous }) => (previous ?? 0) + 1)).value);
is<string | undefined>()((await refresh("k", { maxAge: 1, ifAvailable: true }, () => new Date())).value);
is<{ when: string; list: (number | null)[] }>()(
  (await once("k", () => ({ when: new Date(), list: [1, undefined] }))).value,
);
is<string | undefined>()((await get<Date>("k"))?.value);
poll<Date>("k", { every: 1 }, ({ previous }) => new Date(previous ?? 0));
watch<Date>("k", (value) => is<string | undefined>()(value));
drain<Date>("k", (item) => is<string>()(item));
// @ts-expect-error: it needs maxAge or valid
refresh("k", {}, () => 1);

const methods = { add: async (a: number, b: number) => a + b, now: () => new Date(), since: (date: Date) => +date };
const name: ServiceName<typeof methods, Date> = "service";
serve(name, ({ publish }) => {
  publish(new Date());
  return methods;
});
serve("untyped", () => {});
subscribe(name, (message) => is<string>()(message));
is<number>()(await call(name, "add", [1, 2]));
is<string>()(await call(name, "now"));
is<unknown>()(await call("untyped", "anything", [1, "two"], { retry: true }));
is<number>()(await call<typeof methods, "add">("service", "add", [1, 2]));
// @ts-expect-error: there is no such method
call(name, "subtract");
// @ts-expect-error: an argument is missing
call(name, "add", [1]);
// @ts-expect-error: the method would get text
call(name, "since", [new Date()]);
