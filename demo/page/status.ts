// Says what is wrong or armed, and which controls cannot work and why.

import { all, one, write } from "./dom";
import { isCut, leads, type View } from "./model";

const user = new URLSearchParams(location.search).get("user");
const serverDown =
  "The server is not answering. Locks that are held stay held, and the jobs keep trying. " +
  "Until it is back, the counts, timeline and log stand still, and controls that need it are off.";

/** For each word that a control's data-needs may hold, the reason why that need is not met now. */
function obstacles(view: View): Record<string, string | false | undefined> {
  const { room, backend, serverDown } = view;
  const cut = isCut(view);
  return {
    feed: !room && "This needs the server.",
    locks: backend?.kind === "server" && (cut || serverDown) && "This needs the arbiter.",
    uncut: cut && "This tab is cut off.",
    poller: room?.settings.paused && "The poller is paused.",
    leader: room?.tabs.every(({ doing }) => !doing.orders) && "No tab is polling.",
  };
}

/** For each data-hint, the text that its paragraph shows now. */
function hints(view: View): Record<string, string | false | undefined> {
  const { armed = {}, settings, tabs = [] } = view.room ?? {};
  const pollers = tabs.flatMap(({ doing }) => doing.orders?.activity ?? []);
  const undo = "Press again to disarm.";
  const done = view.state.answers.report?.text ? "If the report is done, that takes Next day. " : "";
  return {
    "report/fail": armed["report/fail"] && `The next request for a report will fail. ${done}${undo}`,
    "cache/fail": armed["cache/fail"] && `The next request for the rate will fail. ${undo}`,
    "orders/fail": armed["orders/fail"] && `The next poll will fail. ${undo}`,
    "orders/hang":
      armed["orders/hang"] && `The next poll will hang${pollers.some(leads) ? "" : ", once a tab leads"}. ${undo}`,
    crash:
      settings?.crash && ["none", "lock"].includes(settings.report) && "This level has no marker, so nothing crashes.",
    alone:
      pollers.length === 1 &&
      "Only one tab is polling, so none can take over, and the late answer is accepted. Open another tab first.",
    paused: settings?.paused && "Paused. Untick Pause, under Things to try, to poll again.",
    cut: isCut(view) && "This tab is cut off now. Its requests fail, and controls that need the network are off.",
  };
}

export function showStatus(view: View): void {
  write(one("#alert"), view.problem ?? (view.serverDown ? serverDown : ""));
  document.body.classList.toggle("server-down", view.serverDown === true);
  write(one("#user"), user ? `User: ${user}` : "");
  write(one("#connection"), view.backend?.kind === "server" ? `Arbiter: ${view.connection}` : "");
  const [reasons, texts] = [obstacles(view), hints(view)];
  for (const control of all<HTMLButtonElement>("[data-needs]")) {
    const needs = control.dataset.needs?.split(" ") ?? [];
    control.title = needs.map((need) => reasons[need]).find(Boolean) || "";
    control.disabled = control.title !== "";
  }
  for (const hint of all("[data-hint]")) write(hint, texts[hint.dataset.hint ?? ""] || "");
  for (const button of all("[data-fault]"))
    button.ariaPressed = `${view.room?.armed[button.dataset.fault ?? ""] === true}`;
}
