// The list of open tabs, and this tab's own title and icon.

import { fill, make, one, write } from "./dom";
import { leads, type Tab, type View } from "./model";

const colours: Record<string, string | undefined> = {
  Amber: "#e09b13",
  Teal: "#14a394",
  Violet: "#9573f0",
  Rose: "#ec5f92",
  Sky: "#3b9ff0",
  Lime: "#77b021",
  Coral: "#f0714f",
  Slate: "#8492a6",
  Plum: "#c44fd1",
  Cocoa: "#a9744f",
  Indigo: "#5560e0",
  Olive: "#8f8f2e",
};

/** Once the colours' names are used up, tabs have numbers, whose hues are a golden angle apart. */
const colourOf = (name: string): string => colours[name] ?? `hsl(${Number(name.replace(/\D/g, "")) * 137.5} 60% 50%)`;

export function tint(element: HTMLElement, name: string): HTMLElement {
  element.style.setProperty("--tab", colourOf(name));
  return element;
}

export const nameTag = (name: string): HTMLElement => tint(make("span", "name", name), name);

export function showTabs({ room, me, state }: View): void {
  write(one("#polling"), state.stopped ? "Start in this tab" : "Stop in this tab");
  if (!me) return;
  // This tab knows its own state best, and also without the server.
  const isLeader = (tab: Tab) => leads(tab === me ? state.doing.orders : tab.doing.orders?.activity);
  const badge = (tab: Tab) => {
    const marks = [isLeader(tab) && "★ leader", tab === me && "this tab", room && tab.doing.network && "cut off"];
    const labels = marks.flatMap((mark) => (mark ? make("small", "", mark) : []));
    return tint(make("li", isLeader(tab) ? "leader" : "", nameTag(tab.name), ...labels), tab.name);
  };
  const tabs = room?.tabs ?? [me];
  const leaders = tabs.filter(isLeader).flatMap((tab) => [nameTag(tab.name), " "]);
  fill(one("#tabs"), ...tabs.map(badge));
  fill(
    one("#me"),
    nameTag(me.name),
    make("small", "", isLeader(me) ? "★ leader" : state.doing.orders ? "follower" : ""),
  );
  fill(one("#leader"), ...(leaders.length > 0 ? leaders : [room ? "Nobody" : "Not this tab"]));
}

/** The title and icon are all that one sees of a background tab. */
export function showTitle({ me, state }: View): void {
  if (!me) return;
  const [name, leading] = [me.name, leads(state.doing.orders)];
  const title = `${leading ? "★ " : ""}${name} · tabonce`;
  if (document.title === title) return;
  document.title = title;
  const star = '<path fill="#fff" d="m8 2.5 1.7 3.6 3.8.5-2.8 2.7.7 3.8L8 11.3l-3.4 1.8.7-3.8-2.8-2.7 3.8-.5z"/>';
  const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="8" fill="${colourOf(name)}"/>${leading ? star : ""}</svg>`;
  one<HTMLLinkElement>("#icon").href = `data:image/svg+xml,${encodeURIComponent(icon)}`;
}
