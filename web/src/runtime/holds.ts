/**
 * The plain holds of a page. A page gives up its locks when it is left, but a
 * plain callback cannot be told to stop: so, as with native locks, a page that
 * is left with one running must not come back from the back/forward cache.
 */
export class Holds {
  readonly running = new Set<number>();
  /** True from pagehide to pageshow. */
  away = false;

  private readonly listening = new AbortController();

  /** Must listen before Go does, which ends the holds. */
  constructor() {
    if (typeof document === "undefined") return;
    const options = { capture: true, signal: this.listening.signal };
    const leave = () => {
      this.away = true;
      if (!("onfreeze" in document)) this.evict();
    };
    const comeBack = () => {
      if (this.away && this.running.size > 0) location.reload();
      this.away = false;
    };
    addEventListener("pagehide", leave, options);
    addEventListener("pageshow", comeBack, options);
    // Where it exists this comes last, so the page's own pagehide listeners can still end its holds.
    document.addEventListener("freeze", () => this.away && this.evict(), options);
  }

  close(): void {
    this.listening.abort();
  }

  /** A reload would let timers fire while it loads. A cached page that is sent a message is discarded. */
  private evict(): void {
    if (this.running.size === 0 || !globalThis.BroadcastChannel) return;
    const name = `tabonce.evict.${Math.random()}`;
    new BroadcastChannel(name).onmessage = () => {};
    new BroadcastChannel(name).postMessage(0);
  }
}
