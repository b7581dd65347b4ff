// The jobs' cards: settings, counts, results and code.

import { all, fill, make, one, write } from "./dom";
import type { Room, State } from "./model";

/** Each job's sample code. The build reads it from files that are compiled and tested. */
declare const SAMPLES: Record<string, { go: string; js: string }>;

const counts = ["triggers", "requests", "peak", "executions"] as const;

export function buildCards(): void {
  for (const row of all("[data-tally]")) row.append(...counts.map((count) => make("td", count, "–")));
  for (const [job, { go, js }] of Object.entries(SAMPLES)) {
    one(`[data-sample=${job}]`).append(
      make("h3", "", 'A JavaScript module, after <script src="/tabonce/tabonce.js">'),
      make("pre", "", js),
      make("h3", "", "Go"),
      make("pre", "", go),
    );
  }
}

export function showCounts({ settings, tallies }: Room): void {
  for (const input of all<HTMLInputElement>("input[name]")) {
    const chosen = settings[input.name as keyof typeof settings];
    input.checked = input.type === "radio" ? chosen === input.value : chosen === true;
  }
  for (const row of all("[data-tally]")) {
    const name = row.dataset.tally ?? "";
    const crashes = settings.crash && (name === "report/marker" || name === "report/all");
    const tally = tallies[crashes ? `${name}-crash` : name];
    for (const count of counts) write(row.getElementsByClassName(count)[0] as Element, `${tally?.[count] ?? "–"}`);
  }
  const [readers, writers] = [tallies["document/read"], tallies["document/write"]];
  write(
    one("#document"),
    readers || writers ? `Most at once: ${readers?.peak ?? 0} reading, ${writers?.peak ?? 0} writing.` : "",
  );
}

export function showAnswers({ answers, errors, day }: State): void {
  const none: Record<string, string> = {
    report: `No report yet${day && ` for ${day}`}`,
    cache: "No rate",
    orders: "No orders yet",
  };
  for (const place of all("[data-value]")) {
    const job = place.dataset.value ?? "";
    const { text, by } = answers[job] ?? {};
    fill(
      place,
      text ? make("strong", "", text) : (none[job] ?? ""),
      make("small", "", by ? ` fetched by ${by}` : ""),
      errors[job]
        ? make("span", "error", `Failed in this tab: ${errors[job]}.${job === "report" ? " Trying again." : ""}`)
        : "",
    );
  }
}
