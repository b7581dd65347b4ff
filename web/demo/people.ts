// Who is here, and this tab's own title and icon.

import { make, one, write } from "./dom";
import type { Tab } from "./model";

const colours: Record<string, string | undefined> = {
  Amber: "#e09b13",
  Teal: "#14a394",
  Violet: "#9573f0",
  Rose: "#ec5f92",
  Sky: "#3b9ff0",
  Lime: "#77b021",
  Coral: "#f0714f",
  Slate: "#8492a6",
};

const colourOf = (name: string): string => colours[name.split(" ")[0] ?? ""] ?? "#888";

export function tint(element: HTMLElement, name: string): HTMLElement {
  element.style.setProperty("--tab", colourOf(name));
  return element;
}

export const nameTag = (name: string): HTMLElement => tint(make("span", "name", name), name);

function badge(tab: Tab, mine: boolean): HTMLElement {
  const marks = [tab.leading && "★ leader", mine && "this tab", tab.cut && "cut off"].filter((mark) => mark !== false);
  const item = make(
    "li",
    tab.leading ? "leader" : "",
    nameTag(tab.name),
    ...marks.map((mark) => make("small", "", mark)),
  );
  return tint(item, tab.name);
}

export function showPeople(tabs: Tab[], me: Tab): void {
  one("#tabs").replaceChildren(...tabs.map((tab) => badge(tab, tab === me)));
  one("#me").replaceChildren(nameTag(me.name), make("small", "", me.leading ? "★ leader" : "follower"));
  const leader = tabs.find((tab) => tab.leading);
  one("#leader").replaceChildren(leader ? nameTag(leader.name) : "Nobody");
  write(one("#polling"), me.polling ? "Stop in this tab" : "Start in this tab");
}

/** The title and icon are all that one sees of a background tab. */
export function showSelf({ name, leading }: Tab): void {
  const title = `${leading ? "★ " : ""}${name} · tabonce`;
  if (document.title === title) return;
  document.title = title;
  const star = '<path fill="#fff" d="m8 2.5 1.7 3.6 3.8.5-2.8 2.7.7 3.8L8 11.3l-3.4 1.8.7-3.8-2.8-2.7 3.8-.5z"/>';
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="8" fill="${colourOf(name)}"/>${leading ? star : ""}</svg>`;
  one<HTMLLinkElement>("#icon").href = `data:image/svg+xml,${encodeURIComponent(icon)}`;
}
