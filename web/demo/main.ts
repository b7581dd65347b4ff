// Joins the Go program, which runs the jobs, to the server's feed and to the page.

import { buildCards, showCards, showValue } from "./cards";
import { wireControls } from "./controls";
import { one, write } from "./dom";
import { Feed } from "./feed";
import { Log, showSnapshot } from "./log";
import type { Identity, Message, Room, Tab, Update } from "./model";
import { showPeople, showSelf } from "./people";
import { Timeline } from "./timeline";

declare const DEMO_FILE: string;

const query = new URLSearchParams(location.search);
const [timeline, log] = [new Timeline(), new Log()];
let feed: Feed | undefined;
let room: Room | undefined;
let me: Tab | undefined;
let frame = 0;

/** The Go program reads the options, calls `tell`, and fills in `command`. */
const bridge = {
  forceArbiter: query.has("arbiter"),
  user: query.get("user") ?? "",
  tell: (json: string): void => hear(JSON.parse(json)),
  command: (_name: string, _dials: string): void => {},
};

function command(name: string): void {
  if (room) bridge.command(name, JSON.stringify(room.dials));
}

function warn(text: string): void {
  one("#alert").hidden = !text;
  write(one("#alert"), text);
}

function hear({ identity, action, value, connection, snapshot, error }: Message): void {
  if (identity) join(identity);
  if (action) feed?.send(action);
  if (value) showValue(value.job, value.text, value.by);
  if (connection) write(one("#connection"), `Arbiter: ${connection}`);
  if (snapshot) showSnapshot(snapshot, room?.tabs ?? []);
  if (error) warn(error);
}

function join(identity: Identity): void {
  const { backend, hasNative } = identity;
  const why = hasNative ? "forced" : "this page has no native locks";
  write(one("#backend"), backend === "native" ? "Back end: native locks" : `Back end: the arbiter (${why})`);
  one("#connection").hidden = backend === "native";
  Object.assign(one("#force"), { checked: backend === "server", disabled: !hasNative });
  one<HTMLAnchorElement>("#raw").search = `${new URLSearchParams({ room: identity.room })}`;
  const down = () => warn("The server is not answering. Locks that are held stay held, and this page keeps trying.");
  feed = new Feed(identity, (update) => follow(update, identity.tab), down);
}

function follow(update: Update, id: string): void {
  const { notes = [], tabs } = update;
  const dialled = JSON.stringify(update.dials) !== JSON.stringify(room?.dials);
  room = update;
  me = tabs.find((tab) => tab.id === id);
  if (update.restart) {
    warn("");
    timeline.restart(tabs, notes);
    log.restart();
  }
  for (const note of notes) {
    timeline.add(note);
    log.add(note);
  }
  if (dialled) command("dials");
  if (update.command) command(update.command);
  if (me) showSelf(me);
  // A hidden tab gets no frames, so it draws nothing.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(draw);
}

function draw(): void {
  if (!room || !me) return;
  showPeople(room.tabs, me);
  if (query.has("pane")) return;
  showCards(room);
  timeline.show(room.tabs);
  log.show();
}

document.body.classList.toggle("in-pane", query.has("pane"));
buildCards();
wireControls({ send: (action) => feed?.send(action), command, room: () => room, me: () => me });
Object.assign(globalThis, { demo: bridge });
tabonce
  .run(DEMO_FILE)
  .then(({ exited }) => exited)
  .then(
    (code) => warn(`The demo’s Go program ended with code ${code}. Reload to start again.`),
    (error: Error) => warn(`The demo could not start: ${error.message}`),
  );
