const signalPrototype = globalThis.AbortSignal?.prototype;

/** Throws a TypeError unless the value is undefined or an AbortSignal, of any frame. */
export function checkSignal(signal: unknown): asserts signal is AbortSignal | undefined {
  try {
    if (signal !== undefined) Reflect.get(signalPrototype, "aborted", signal);
  } catch {
    throw new TypeError("The signal is not an AbortSignal.");
  }
}

/** Some browsers that are too old for native locks have no `reason` either. */
export function reasonOf(signal: AbortSignal | undefined): unknown {
  return signal?.reason === undefined ? new DOMException("The call was aborted.", "AbortError") : signal.reason;
}

/** Calls callback when the signal aborts. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (!signal) return () => {};
  // Another listener can stop the signal's own event, so this also listens to a dependent signal, whose event
  // comes later.
  const sources = [signal, AbortSignal.any?.([signal]) ?? signal];
  const ignore = () => {
    for (const source of sources) source.removeEventListener("abort", listener, true);
  };
  const listener = () => {
    if (!signal.aborted) return;
    ignore();
    callback();
  };
  for (const source of sources) source.addEventListener("abort", listener, true);
  return ignore;
}
