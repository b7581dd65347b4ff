/** The close code that tells the arbiter to free a tab's locks at once. */
const goodbye = 4000;

type Granted = (lock: Lock | null) => unknown;

/** Tracks a Go program's locks, sockets and databases, so that they can be freed if it dies. */
export class Resources {
  private readonly locks: LockManager | undefined = navigator.locks;
  private readonly sockets = new Set<WebSocket>();
  private readonly holds = new Set<(value?: unknown) => void>();
  private readonly controllers = new WeakMap<AbortSignal, AbortController>();
  private readonly waits = new Set<AbortController | undefined>();
  private freed = false;

  /** Reads a property for the program. It gets wrappers for navigator.locks.request and indexedDB.open. */
  read(target: object, key: string): unknown {
    if (key === "open" && target === globalThis.indexedDB) return this.open;
    return key === "request" && target === this.locks ? this.request : Reflect.get(target, key);
  }

  /** Tracks an object that the program has constructed. */
  track(created: object): object {
    if (created instanceof AbortController) {
      this.controllers.set(created.signal, created);
    } else if (created instanceof WebSocket) {
      this.sockets.add(created);
      created.addEventListener("close", () => this.sockets.delete(created));
    }
    return created;
  }

  /** Frees the program's locks. A native request that cannot be aborted is released as soon as it is granted. */
  free(): void {
    this.freed = true;
    for (const socket of this.sockets) socket.close(goodbye);
    for (const wait of this.waits) wait?.abort();
    for (const release of this.holds) release();
  }

  /** If a dead program kept its lifeline database open, other tabs would take it for alive. */
  private readonly open = (name: string, version?: number): IDBOpenDBRequest => {
    const request = indexedDB.open(name, version);
    request.addEventListener("success", () => {
      const db = request.result;
      db.addEventListener("versionchange", () => this.freed && db.close());
    });
    return request;
  };

  private readonly request = (name: string, ...rest: [Granted] | [LockOptions, Granted]) => {
    const [options, granted]: [LockOptions, Granted] = rest.length === 1 ? [{}, rest[0]] : rest;
    const wait = options.signal && this.controllers.get(options.signal);
    this.waits.add(wait);
    const request = this.locks?.request(name, options, (lock) => {
      this.waits.delete(wait);
      return this.freed ? undefined : this.hold(granted, lock);
    });
    request?.catch(() => this.waits.delete(wait));
    return request;
  };

  private hold(granted: Granted, lock: Lock | null): Promise<unknown> {
    return new Promise((release, fail) => {
      this.holds.add(release);
      Promise.resolve(granted(lock))
        .then(release, fail)
        .then(() => this.holds.delete(release));
    });
  }
}
