import type { Client } from "../contract";
import type { Bridge, Call, Exports, Failure } from "./bridge";

/** How often to look for a frame that went without a pagehide, as one does after document.open(). */
const patrolPeriod = 250;

/** One client's use of the bridge. What a frame has asked for ends with the frame. */
export class Caller {
  readonly go: Exports;
  /** Stands for a frame in snapshots. The page itself has the connection's id. */
  readonly clientId: string | undefined;

  private readonly calls = new Map<number, Call>();
  private patrol: number | undefined;

  constructor(
    readonly client: Client,
    private readonly bridge: Bridge,
  ) {
    this.go = bridge.go;
    if (client.realm === globalThis) return;
    const words = crypto.getRandomValues(new Uint32Array(4));
    this.clientId = Array.from(words, (word) => word.toString(16).padStart(8, "0")).join("");
    client.realm.addEventListener("pagehide", (event) => event.persisted || this.abandon());
  }

  open(call: Call): number {
    const id = this.bridge.open(call);
    if (this.clientId) {
      this.calls.set(id, call);
      this.watch();
    }
    return id;
  }

  close(id: number): void {
    this.bridge.close(id);
    this.calls.delete(id);
  }

  error({ name, message }: Failure): DOMException {
    return this.client.error(name, message);
  }

  private watch(): void {
    this.patrol ??= setTimeout(() => {
      this.patrol = undefined;
      if (!this.client.active()) this.abandon();
      else if (this.calls.size > 0) this.watch();
    }, patrolPeriod);
  }

  private abandon(): void {
    // Newest first, so that no release grants the lock to a later request of this frame.
    for (const [id, call] of [...this.calls].reverse()) {
      this.close(id);
      call.abandon();
    }
  }
}
