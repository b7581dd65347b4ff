// Joins the Go program, which runs the jobs, to the server's feed and to the page.

import { forcedFallback, offerBackends } from "./backend";
import { buildCards, showAnswers, showCounts } from "./cards";
import { wireControls } from "./controls";
import { one } from "./dom";
import { Feed } from "./feed";
import { Log, showSnapshot } from "./log";
import type { Identity, Message, Settings, Tab, Update, View } from "./model";
import { showStatus } from "./status";
import { showTabs, showTitle } from "./tabs";
import { Timeline } from "./timeline";

declare const DEMO_FILE: string;

const query = new URLSearchParams(location.search);
const [timeline, log] = [new Timeline(), new Log()];
const view: View = { state: { doing: {}, answers: {}, errors: {}, day: "", stopped: false } };
const feed = new Feed({ onUpdate, onClose: (serverDown) => change({ room: undefined, serverDown }) });
let settings: Settings | undefined;
let frame = 0;

/** The Go program reads the options, calls `send`, and fills in `command`. */
const bridge = {
  fallback: forcedFallback,
  user: query.get("user") ?? "",
  send: (json: string): void => onMessage(JSON.parse(json)),
  command: (_name: string, _settings: string): void => {},
};

function command(name: string): void {
  if (settings) bridge.command(name, JSON.stringify(settings));
}

function onMessage({ identity, action, snapshot, refusal, error, ...changes }: Message): void {
  if (changes.backend) offerBackends(changes.backend);
  if (changes.state) feed.report(changes.state);
  if (identity) join(identity);
  if (snapshot) showSnapshot(snapshot, view.room?.tabs ?? []);
  if (refusal) view.problem = `This tab is waiting, since ${refusal}. Choosing a back end above switches all tabs.`;
  if (error) view.problem = `The demo could not start: ${error}`;
  if (action) feed.send(action);
  else change(changes);
}

function join(identity: Identity): void {
  view.problem = undefined;
  one<HTMLAnchorElement>("#raw").search = `${new URLSearchParams({ room: identity.room })}`;
  feed.join(identity);
}

function onUpdate(update: Update, me?: Tab): void {
  timeline.add(update);
  log.add(update);
  change({ room: update, me, serverDown: false });
  const changed = JSON.stringify(update.settings) !== JSON.stringify(settings);
  settings = update.settings;
  if (changed || update.command) command(update.command ?? "");
}

function change(changes: Partial<View>): void {
  Object.assign(view, changes);
  showTitle(view);
  showStatus(view);
  showTabs(view);
  showAnswers(view.state);
  if (view.room) showCounts(view.room);
  // A hidden tab gets no frames, so it draws no history.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(drawHistory);
}

function drawHistory(): void {
  if (!view.room || query.has("pane")) return;
  timeline.show(view.room.tabs);
  log.show();
}

document.body.classList.toggle("in-pane", query.has("pane"));
buildCards();
change({});
wireControls({ send: (action) => feed.send(action), command, view });
// The timeline's marks are spaced for its width.
addEventListener("resize", () => change({}));
one("#timeline-card").addEventListener("toggle", () => change({}));
Object.assign(globalThis, { demo: bridge });
tabonce
  .run(DEMO_FILE)
  .then(({ exited }) => exited)
  .then(
    (code) => change({ problem: `The demo’s Go program ended with code ${code}. Reload to start again.` }),
    (error: Error) => change({ problem: `The demo could not start: ${error.message}` }),
  );
