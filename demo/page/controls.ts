// Forwards clicks: to the server, which tells every tab, or to this tab's Go program.

import { all, make, one } from "./dom";
import type { View } from "./model";

const paneCount = 3;

export interface Wiring {
  send(action: object): void;
  command(name: string): void;
  view: View;
}

function togglePanes(button: HTMLElement): void {
  const panes = one("#panes");
  panes.hidden = !panes.hidden;
  button.ariaPressed = `${!panes.hidden}`;
  const url = new URL(location.href);
  url.searchParams.set("pane", "");
  const frame = (_: unknown, i: number) =>
    Object.assign(make("iframe", ""), { src: url.href, title: `Client ${i + 1}` });
  panes.replaceChildren(...Array.from({ length: panes.hidden ? 0 : paneCount }, frame));
}

export function wireControls({ send, command, view }: Wiring): void {
  const clicks: Record<string, (button: HTMLElement) => void> = {
    "[data-all]": ({ dataset }) => send({ command: dataset.all }),
    "[data-here]": ({ dataset }) => command(dataset.here ?? ""),
    "[data-fault]": ({ dataset }) => send({ toggle: dataset.fault }),
    "[data-cut]": ({ dataset }) => send({ cut: Number(dataset.cut) }),
    "#next-day": () => send({ nextDay: true }),
    "#polling": () => command(view.state.stopped ? "start" : "stop"),
    "#reset": () => send({ reset: true }),
    // noopener gives the tab a process of its own, as if typed in.
    "#open": () => open(location.href, "_blank", "noopener"),
    "#side": togglePanes,
  };
  for (const [selector, click] of Object.entries(clicks)) {
    for (const element of all(selector)) element.addEventListener("click", () => click(element));
  }
  for (const input of all<HTMLInputElement>("input[name]")) {
    input.addEventListener("change", () =>
      send({ settings: { [input.name]: input.type === "radio" ? input.value : input.checked } }),
    );
  }
}
