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

/** Calls act when the signal aborts. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, act: () => void): () => void {
  if (!signal) return () => {};
  // The signal's own event comes first. Other listeners can stop that, but not a dependent signal's.
  const sources = [signal, AbortSignal.any?.([signal]) ?? signal];
  const ignore = () => {
    for (const source of sources) source.removeEventListener("abort", hear, true);
  };
  const hear = () => {
    if (!signal.aborted) return;
    ignore();
    act();
  };
  for (const source of sources) source.addEventListener("abort", hear, true);
  return ignore;
}
