// Native locks report each grant and release in a task of its own, so that the promise callbacks of one run
// before the next. These functions give the polyfill the same timing.

const queue = new Map<number, () => void>();
let lastId = 0;
let taskUsed = false;

// Unlike timers, messages are neither delayed nor throttled.
const channel = new MessageChannel();
channel.port1.onmessage = ({ data: id }) => {
  const step = queue.get(id);
  queue.delete(id);
  step?.();
};

/** Runs the step in a new task, after all earlier steps. */
export function inTask(step: () => void): void {
  queue.set(++lastId, step);
  channel.port2.postMessage(lastId);
}

/**
 * Like inTask, but quicker when a socket or channel event has just woken Go. That event began a task in which
 * none of the user's code has run, so the first step can use it.
 */
export function inOwnTask(step: () => void): void {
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

/** Calls Go from the user's code, and keeps inOwnTask from using the user's task for a step. */
export function inUsersTask(call: () => void): void {
  const before = taskUsed;
  taskUsed = true;
  call();
  taskUsed = before;
}
