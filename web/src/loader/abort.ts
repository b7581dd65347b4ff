const signalPrototype = globalThis.AbortSignal?.prototype;

/** Throws a TypeError unless the value is undefined or an AbortSignal, of any frame. */
export function checkSignal(signal: unknown): asserts signal is AbortSignal | undefined {
  try {
    if (signal !== undefined) Reflect.get(signalPrototype, "aborted", signal);
  } catch {
    throw new TypeError("The signal is not an AbortSignal.");
  }
}

/** Calls act when the signal aborts. Returns the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, act: () => void): () => void {
  // Other listeners can neither stop nor fake the event of a dependent signal.
  const own = signal && (AbortSignal.any?.([signal]) ?? signal);
  own?.addEventListener("abort", act);
  return () => own?.removeEventListener("abort", act);
}
