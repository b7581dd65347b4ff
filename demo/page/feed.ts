// The WebSocket to the server's room. It carries settings, clicks and what there is to show: no lock depends on it.

import type { Identity, State, Tab, TabEvent, Update } from "./model";

const retryDelay = 500;
const maxUnsent = 100;

interface Listener {
  onUpdate(update: Update, me?: Tab): void;
  /** `serverDown` is set once a new connection has failed too. */
  onClose(serverDown: boolean): void;
}

export class Feed {
  private identity?: Identity;
  private socket?: WebSocket;
  private retry = 0;
  private name = "";
  private doing = "{}";
  private unsent: { action: { event?: TabEvent }; at: number }[] = [];

  /** Make it before the Go program starts, so that it closes before the jobs react to the page being left. */
  constructor(private readonly listener: Listener) {
    addEventListener("pagehide", () => this.disconnect(false));
    addEventListener("pageshow", ({ persisted }) => persisted && this.connect());
  }

  join(identity: Identity): void {
    this.identity = identity;
    this.connect();
  }

  /** What cannot be sent now is sent on reconnecting, and an event then says how old it is. */
  send(action: { event?: TabEvent }, at = Date.now()): void {
    if (this.socket?.readyState === WebSocket.OPEN) {
      this.socket.send(JSON.stringify(action.event ? { event: { ...action.event, at: at - Date.now() } } : action));
    } else {
      this.unsent = [...this.unsent, { action, at }].slice(-maxUnsent);
    }
  }

  /** Tells the server what this tab is doing, now and on each new connection. */
  report({ doing }: State): void {
    const last = this.doing;
    this.doing = JSON.stringify(doing);
    if (this.doing !== last) this.sendDoing();
  }

  private sendDoing(): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(`{"doing":${this.doing}}`);
  }

  private connect(): void {
    if (!this.identity) return;
    const query = new URLSearchParams({ ...this.identity, name: this.name });
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/demo/feed?${query}`);
    let answered = false;
    socket.onopen = () => {
      this.sendDoing();
      for (const { action, at } of this.unsent.splice(0)) this.send(action, at);
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const update: Update = JSON.parse(data);
      answered = true;
      const me = update.tabs.find(({ id }) => id === this.identity?.tab);
      this.name = me?.name ?? "";
      this.listener.onUpdate(update, me);
    };
    socket.onclose = () => {
      this.disconnect(!answered);
      this.retry = setTimeout(() => this.connect(), retryDelay);
    };
    this.socket = socket;
  }

  private disconnect(serverDown: boolean): void {
    clearTimeout(this.retry);
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    this.listener.onClose(serverDown);
  }
}
