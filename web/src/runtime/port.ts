import type { Client } from "../contract";
import type { Bridge, Exports, Failure, Receiver } from "./bridge";
import type { Inbox } from "./inbox";

/** How often to check for a frame that has gone without a pagehide event, as one does after document.open(). */
const frameCheckPeriod = 250;

/** One client's access to the bridge. When a frame goes away, its requests and operations are ended. */
export class Port {
  readonly go: Exports;
  readonly inbox: Inbox;
  /** Identifies a frame in the results of query(). The page itself uses its connection's id. */
  readonly clientId: string | undefined;

  private readonly receivers = new Map<number, Receiver>();
  private frameCheck: number | undefined;

  constructor(
    readonly client: Client,
    private readonly bridge: Bridge,
  ) {
    this.go = bridge.go;
    this.inbox = bridge.inbox;
    if (client.realm === globalThis) return;
    const words = crypto.getRandomValues(new Uint32Array(4));
    this.clientId = Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
    client.realm.addEventListener("pagehide", (event) => event.persisted || this.abandon());
  }

  open(receiver: Receiver): number {
    const id = this.bridge.open(receiver);
    if (this.clientId) {
      this.receivers.set(id, receiver);
      this.watchFrame();
    }
    return id;
  }

  close(id: number): void {
    this.bridge.close(id);
    this.receivers.delete(id);
  }

  error({ name, message }: Failure): DOMException {
    return this.client.error(name, message);
  }

  private watchFrame(): void {
    this.frameCheck ??= setTimeout(() => {
      this.frameCheck = undefined;
      if (!this.client.active()) this.abandon();
      else if (this.receivers.size > 0) this.watchFrame();
    }, frameCheckPeriod);
  }

  private abandon(): void {
    // Newest first, so that no release grants the lock to a later request of this frame.
    for (const [id, receiver] of [...this.receivers].reverse()) {
      this.close(id);
      receiver.abandon();
    }
  }
}
