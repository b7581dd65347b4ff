// Converts the helpers' arguments, since Go must not touch a user's value.

import type { Helper, Invocation, Scope } from "../contract";
import { checkSignal } from "./abort";

const common = ["signal", "waitTimeout", "runTimeout"];
const storing = [...common, "retention", "takeoverAfter"];

/** The options of the helpers that take any. All of these but call take a job too. */
const known: Partial<Record<Helper, string[]>> = {
  ifFree: common,
  once: storing,
  refresh: [...storing, "maxAge", "valid", "ifAvailable"],
  lead: common,
  poll: [...storing, "every"],
  serve: common,
  drain: common,
  call: ["signal", "retry"],
};
const notTimes = ["signal", "valid", "ifAvailable", "retry"];

export const runsUntilStopped = (helper: Helper): boolean => ["lead", "poll", "serve", "drain"].includes(helper);

export function checkType(what: string, value: unknown, type: string): void {
  if (typeof value !== type) throw new TypeError(`The ${what} is not of type ${type}.`);
}

/** Reads the arguments once, at the call: a name, what the helper sends or stores, optional options and a job. */
export function checkInvocation(scope: Scope, helper: Helper, name: unknown, rest: unknown[]): Invocation {
  const key = helper === "backend" ? "" : name;
  // The Web Locks API turns an undefined name into "undefined". Here unrelated jobs would then share a marker.
  checkType("name", key, "string");
  let value: unknown;
  let method: unknown;
  if (helper === "set" || helper === "enqueue") value = rest.shift();
  if (helper === "call") {
    method = rest.shift();
    checkType("method", method, "string");
    value = checkArguments(rest.shift() ?? []);
  }
  const json = JSON.stringify(value);
  const takesJob = known[helper] && helper !== "call";
  const job = takesJob && rest.pop();
  const given = (rest[0] ?? {}) as Record<string, unknown>;
  checkType("options argument", given, "object");
  const { signal, valid } = given;
  checkSignal(signal);
  const options = checkOptions(helper, given);
  if (valid !== undefined) checkType("option valid", valid, "function");
  if (takesJob) checkType("job, which comes last,", job, "function");
  return { scope, helper, key, options, signal, job, valid, value, json, method, began: Date.now() } as Invocation;
}

/** Drops undefined from the end, which JSON would make null, so that a parameter's default applies. */
function checkArguments(args: unknown): unknown[] {
  if (!Array.isArray(args)) throw new TypeError("The arguments are not an array.");
  const kept = [...args];
  while (kept.length && kept[kept.length - 1] === undefined) kept.pop();
  return kept;
}

function checkOptions(helper: Helper, given: Record<string, unknown>): Invocation["options"] {
  const options = known[helper] ?? [];
  for (const option in given) {
    if (given[option] !== undefined && !options.includes(option)) {
      throw new TypeError(`${helper} has no option "${option}". It takes ${options.join(", ") || "none"}.`);
    }
  }
  const checked: Invocation["options"] = { ifAvailable: !!given.ifAvailable, retry: !!given.retry };
  for (const option of options) {
    const time = given[option];
    const required = option === "every" || (option === "maxAge" && !given.valid);
    if (notTimes.includes(option) || (time === undefined && !required)) continue;
    // Zero is refused because Go takes it for no limit, the opposite of what waitTimeout: 0 suggests.
    if (typeof time !== "number" || !(option === "maxAge" ? time >= 0 : time > 0)) {
      throw new TypeError(
        `${option} must be a number of milliseconds, ${option === "maxAge" ? "0 or more, unless there is valid" : "above 0"}.`,
      );
    }
    checked[option] = time;
  }
  return checked;
}

/** Gives the same text as jobs.Key. It is here because it must answer before Go has loaded. */
export function key(...parts: unknown[]): string {
  const escaped = parts.map((part) => {
    if (typeof part !== "number") checkType("part of a key", part, "string");
    return `${part}`.replace(/[%/]/g, encodeURIComponent);
  });
  return escaped.join("/");
}
