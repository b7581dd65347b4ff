// Converts the helpers' arguments, since Go must not touch a user's value.

import type { Helper, Order, Scope } from "../contract";
import { checkSignal } from "./abort";

const common = ["signal", "waitTimeout", "runTimeout"];

/** The options that each helper takes. All but signal and ifAvailable are times. */
const known: Record<Helper, string[]> = {
  ifFree: common,
  once: [...common, "retention", "takeoverAfter"],
  refresh: [...common, "maxAge", "ifAvailable", "takeoverAfter"],
  lead: common,
  poll: [...common, "every", "takeoverAfter"],
  forget: [],
  backend: [],
};
const required = ["maxAge", "every"];

/** Reads the arguments once, at the call: a name, optional options and a job. */
export function checkOrder(scope: Scope, helper: Helper, name: unknown, rest: unknown[]): Order {
  const key = helper === "backend" ? "" : name;
  // Unlike the Web Locks API, this takes no undefined for a name: unrelated jobs would share a marker.
  if (typeof key !== "string") throw new TypeError("The name is not a string.");
  const takesJob = helper !== "backend" && helper !== "forget";
  const job = takesJob ? rest.pop() : undefined;
  const given = (rest[0] ?? {}) as Record<string, unknown>;
  if (typeof given !== "object") throw new TypeError("The options are not an object.");
  const { signal } = given;
  checkSignal(signal);
  const options = checkOptions(helper, given);
  if (takesJob && typeof job !== "function") {
    throw new TypeError("The job, which comes last, is not a function.");
  }
  return { scope, helper, key, options, signal, job: job as Order["job"] };
}

function checkOptions(helper: Helper, given: Record<string, unknown>): Order["options"] {
  for (const option in given) {
    if (given[option] !== undefined && !known[helper].includes(option)) {
      throw new TypeError(`${helper} has no option "${option}". It takes ${known[helper].join(", ") || "none"}.`);
    }
  }
  const checked: Order["options"] = { ifAvailable: !!given.ifAvailable };
  for (const option of known[helper]) {
    if (option === "signal" || option === "ifAvailable") continue;
    const time = given[option];
    if (time === undefined && !required.includes(option)) continue;
    // To Go a zero time means none, which is not what waitTimeout: 0 would seem to say.
    if (typeof time !== "number" || !(option === "maxAge" ? time >= 0 : time > 0)) {
      throw new TypeError(
        `${option} must be a number of milliseconds, ${option === "maxAge" ? "0 or more" : "above 0"}.`,
      );
    }
    checked[option] = time;
  }
  return checked;
}
