// The jobs' cards: dials, counts, results and code.

import { all, make, one, write } from "./dom";
import type { Room } from "./model";

/** By job, the marked regions of the files that are compiled and tested. */
declare const SAMPLES: Record<string, { go: string; js: string }>;

const counts = ["triggers", "requests", "peak", "executions"] as const;

export function buildCards(): void {
  for (const row of all("[data-tally]")) row.append(...counts.map((count) => make("td", count, "–")));
  for (const [job, { go, js }] of Object.entries(SAMPLES)) {
    one(`[data-sample=${job}]`).append(
      make("h3", "", "Go"),
      make("pre", "", go),
      make("h3", "", "JavaScript"),
      make("pre", "", js),
    );
  }
}

export function showCards({ dials, tallies, failing }: Room): void {
  for (const input of all<HTMLInputElement>("input[name]")) {
    const chosen = dials[input.name as keyof typeof dials];
    input.checked = input.type === "radio" ? chosen === input.value : chosen === true;
  }
  for (const row of all("[data-tally]")) {
    const name = row.dataset.tally ?? "";
    const crashes = dials.crash && (name === "report/marker" || name === "report/all");
    const tally = tallies[crashes ? `${name}-crash` : name];
    for (const count of counts) write(row.getElementsByClassName(count)[0] as Element, `${tally?.[count] ?? "–"}`);
  }
  for (const button of all("[data-fail]")) {
    write(button, failing[button.dataset.fail ?? ""] ? "The next run will fail" : "Fail the next run");
  }
  const [readers, writers] = [tallies["document/read"], tallies["document/write"]];
  write(
    one("#document"),
    readers || writers ? `Most at once: ${readers?.peak ?? 0} reading, ${writers?.peak ?? 0} writing.` : "",
  );
}

export function showValue(job: string, text: string, by: string): void {
  for (const place of all(`[data-value=${job}]`)) {
    place.replaceChildren(make("strong", "", text), make("small", "", by ? ` fetched by ${by}` : ""));
  }
}
