/** Milliseconds on a clock that all tabs and the driver share. */
export const now = (): number => performance.timeOrigin + performance.now();

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Repeats `step` for about `span` ms, and gives the mean time of one. */
export async function meanTime(span: number, step: () => Promise<unknown>): Promise<number> {
  const began = now();
  let count = 0;
  for (; now() - began < span; count++) await step();
  return (now() - began) / count;
}

const channel = new MessageChannel();

/** Yields to the event loop, without the delay of a timer. */
export const nextTask = (): Promise<unknown> =>
  new Promise((resolve) => {
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(0);
  });
