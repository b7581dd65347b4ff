// Forwards clicks: to the server, which tells every tab, or to this tab's Go program.

import { all, make, one } from "./dom";
import type { Room, Tab } from "./model";

const paneCount = 3;

export interface Wiring {
  send(action: object): void;
  command(name: string): void;
  room(): Room | undefined;
  me(): Tab | undefined;
}

function pageWith(name: string, on: boolean): string {
  const url = new URL(location.href);
  if (on) url.searchParams.set(name, "");
  else url.searchParams.delete(name);
  return url.href;
}

function togglePanes(button: HTMLElement): void {
  const panes = one("#panes");
  panes.hidden = !panes.hidden;
  button.ariaPressed = `${!panes.hidden}`;
  const frame = (_: unknown, i: number) =>
    Object.assign(make("iframe", ""), { src: pageWith("pane", true), title: `Client ${i + 1}` });
  panes.replaceChildren(...Array.from({ length: panes.hidden ? 0 : paneCount }, frame));
}

export function wireControls({ send, command, room, me }: Wiring): void {
  const clicks: Record<string, (button: HTMLElement) => void> = {
    "[data-all]": ({ dataset }) => send({ command: dataset.all }),
    "[data-here]": ({ dataset }) => command(dataset.here ?? ""),
    "[data-fail]": ({ dataset }) => send({ fail: dataset.fail }),
    "[data-cut]": ({ dataset }) => send({ cut: Number(dataset.cut) }),
    "#next-day": () => send({ dials: { days: (room()?.dials.days ?? 0) + 1 }, command: "report" }),
    "#polling": () => command(me()?.polling ? "stop" : "poll"),
    "#reset": () => send({ reset: true }),
    // noopener gives the tab a process of its own, as if typed in.
    "#open": () => open(location.href, "_blank", "noopener"),
    "#side": togglePanes,
    "#force": () => location.assign(pageWith("arbiter", one<HTMLInputElement>("#force").checked)),
  };
  for (const [selector, click] of Object.entries(clicks)) {
    for (const element of all(selector)) element.addEventListener("click", () => click(element));
  }
  for (const input of all<HTMLInputElement>("input[name]")) {
    input.addEventListener("change", () =>
      send({ dials: { [input.name]: input.type === "radio" ? input.value : input.checked } }),
    );
  }
}
