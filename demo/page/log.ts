// The event log and the query() inspector.

import { clock, make, one, write } from "./dom";
import type { Snapshot, Tab, TabEvent, Update } from "./model";
import { nameTag } from "./tabs";

const logLength = 100;
const words: Record<string, string | undefined> = {
  tookOver: "took over",
  steppedDown: "stepped down",
  handedOver: "a visible tab waits",
  suspended: "the page was left or frozen",
  asked: "asked for a poll now",
  refused: "late answer refused",
  late: "answered late",
};

export function describe({ job, kind, detail }: TabEvent): string {
  return `${job} ${words[kind] ?? kind}${detail && `: ${words[detail] ?? detail}`}`.trim();
}

export class Log {
  private events: TabEvent[] = [];
  private changed = false;

  add({ restart, events = [] }: Update): void {
    if (!restart && events.length === 0) return;
    // Events that a tab could not send at once arrive out of order.
    this.events = [...(restart ? [] : this.events), ...events].sort((a, b) => a.at - b.at).slice(-logLength);
    this.changed = true;
  }

  show(): void {
    if (this.changed) one("#log").replaceChildren(...this.events.map(line).reverse());
    this.changed = false;
  }
}

function line(event: TabEvent): HTMLElement {
  return make(
    "li",
    event.kind,
    make("time", "", clock(event.at)),
    nameTag(event.tab),
    make("span", "", describe(event)),
  );
}

export function showSnapshot({ Held, Pending }: Snapshot, tabs: Tab[]): void {
  const [held, pending] = [Held ?? [], Pending ?? []];
  const who = (label: string, requests: typeof held, name: string) => {
    const owners = requests
      .filter(({ Name }) => Name === name)
      .flatMap(({ Mode, ClientID }) => [
        nameTag(tabs.find((tab) => tab.client === ClientID)?.name ?? "Another tab"),
        Mode ? " (shared) " : " ",
      ]);
    return owners.length > 0 ? make("div", "", label, ...owners) : "";
  };
  const locks = [...new Set(held.map(({ Name }) => Name))].sort();
  write(one("#taken"), `Taken at ${clock(Date.now())}, and already out of date.${locks.length ? "" : " No locks."}`);
  one("#snapshot").replaceChildren(
    ...locks.map((name) =>
      make("li", "", make("code", "", name), who("held: ", held, name), who("waiting: ", pending, name)),
    ),
  );
}
