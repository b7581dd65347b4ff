// The event log and the query() inspector.

import { clock, make, one, write } from "./dom";
import type { Note, Snapshot, Tab } from "./model";
import { nameTag } from "./people";

const logLength = 100;
const words: Record<string, string | undefined> = { tookOver: "took over", unlocked: "started with no lock" };

export class Log {
  private unshown: Note[] = [];
  private stale = false;

  restart(): void {
    this.unshown = [];
    this.stale = true;
  }

  add(note: Note): void {
    this.unshown = [note, ...this.unshown].slice(0, logLength);
  }

  show(): void {
    const list = one("#log");
    if (this.stale) list.replaceChildren();
    list.prepend(...this.unshown.map(line));
    while (list.children.length > logLength) list.lastElementChild?.remove();
    this.unshown = [];
    this.stale = false;
  }
}

function line({ at, tab, job, kind, detail }: Note): HTMLElement {
  const what = `${job} ${words[kind] ?? kind}${detail && `: ${detail}`}`;
  return make("li", kind, make("time", "", clock(at)), nameTag(tab), make("span", "", what));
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
