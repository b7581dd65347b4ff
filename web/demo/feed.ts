// The line to the server's room. It only shows things: no job waits on it.

import type { Identity, Tab, Update } from "./model";

const retryDelay = 500;

export class Feed {
  private socket?: WebSocket;
  private me?: Tab;

  constructor(
    private readonly identity: Identity,
    private readonly onUpdate: (update: Update) => void,
    private readonly onDown: () => void,
  ) {
    this.connect();
    // A page in the back/forward cache is not here.
    addEventListener("pagehide", () => this.socket?.close());
  }

  send(action: object): void {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(action));
  }

  private connect(): void {
    const { room, tab, client } = this.identity;
    const query = new URLSearchParams({ room, tab, client, name: this.me?.name ?? "", polling: `${this.me?.polling}` });
    this.socket = new WebSocket(`${location.origin.replace("http", "ws")}/demo/feed?${query}`);
    this.socket.onmessage = (event: MessageEvent<string>) => {
      const update: Update = JSON.parse(event.data);
      this.me = update.tabs.find(({ id }) => id === tab);
      this.onUpdate(update);
    };
    this.socket.onclose = () => {
      this.onDown();
      setTimeout(() => this.connect(), retryDelay);
    };
  }
}
