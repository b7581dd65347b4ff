// Converts the helpers' arguments, since Go must not touch a user's value.

import type { Helper, Order, Scope } from "../contract";
import { checkSignal } from "./abort";

const timeouts = ["waitTimeout", "runTimeout"];

/** The times that each helper takes. */
const times: Record<Helper, string[]> = {
  ifFree: timeouts,
  once: [...timeouts, "retention"],
  refresh: [...timeouts, "maxAge"],
  lead: timeouts,
  poll: [...timeouts, "every", "takeoverAfter"],
  forget: [],
  backend: [],
};
const required = ["maxAge", "every"];

/** Reads the arguments once, at the call: a name, optional options and a job. */
export function checkOrder(scope: Scope, helper: Helper, name: unknown, rest: unknown[]): Order {
  const key = helper === "backend" ? "" : name;
  // Unlike the Web Locks API, this takes no undefined for a name: unrelated jobs would share a marker.
  if (typeof key !== "string") throw new TypeError("The name is not a string.");
  const job = rest.pop();
  const given = (rest[0] ?? {}) as Record<string, unknown>;
  if (typeof given !== "object") throw new TypeError("The options are not an object.");
  const { signal } = given;
  checkSignal(signal);
  const options = checkOptions(helper, given);
  if (helper !== "backend" && helper !== "forget" && typeof job !== "function") {
    throw new TypeError("The job, which comes last, is not a function.");
  }
  return { scope, helper, key, options, signal, job: job as Order["job"] };
}

function checkOptions(helper: Helper, given: Record<string, unknown>): Order["options"] {
  const checked: Order["options"] = { ifAvailable: !!given.ifAvailable };
  for (const option of times[helper]) {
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
