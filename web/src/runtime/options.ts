// Converts the helpers' arguments, since Go must not touch a user's value.

import type { Helper } from "../contract";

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

/** Unlike the Web Locks API, this takes no undefined for a name: unrelated jobs would share a marker. */
export function checkName(name: unknown, Mistake: TypeErrorConstructor): string {
  if (typeof name !== "string") throw new Mistake("The name is not a string.");
  return name;
}

export function checkOptions(helper: Helper, options: unknown, Mistake: TypeErrorConstructor): object {
  if (typeof options !== "object") throw new Mistake("The options are not an object.");
  const given = options as Record<string, unknown>;
  const checked: Record<string, number | boolean> = { ifAvailable: !!given.ifAvailable };
  for (const option of times[helper]) {
    const time = given[option];
    if (time === undefined && !required.includes(option)) continue;
    // To Go a zero time means none, which is not what waitTimeout: 0 would seem to say.
    if (typeof time !== "number" || !(option === "maxAge" ? time >= 0 : time > 0)) {
      throw new Mistake(
        `${option} must be a number of milliseconds, ${option === "maxAge" ? "0 or more" : "above 0"}.`,
      );
    }
    checked[option] = time;
  }
  return checked;
}
