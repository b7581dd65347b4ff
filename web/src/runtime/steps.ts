// The browser's lock manager reports each step in a task of its own, so that the
// promises settled by one are followed before the next. So does this.

const queue = new Map<number, () => void>();
let turns = 0;
let taskUsed = false;

// Unlike timers, messages are neither delayed nor throttled.
const channel = new MessageChannel();
channel.port1.onmessage = ({ data: turn }) => {
  const step = queue.get(turn);
  queue.delete(turn);
  step?.();
};

/** Takes the step in a new task, after all earlier steps. */
export function inTask(step: () => void): void {
  queue.set(++turns, step);
  channel.port2.postMessage(turns);
}

/** Is inTask, except that news from the network has just begun a task, which its first step may have. */
export function inTurn(step: () => void): void {
  if (taskUsed || queue.size > 0) {
    inTask(step);
    return;
  }
  taskUsed = true;
  queueMicrotask(() => {
    taskUsed = false;
    step();
  });
}

/** Calls Go from the user's code, whose task this is. */
export function inUsersTask(call: () => void): void {
  const before = taskUsed;
  taskUsed = true;
  call();
  taskUsed = before;
}
