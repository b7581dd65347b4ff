// What the driver asks of a tab that takes locks.

import { meanTime, nextTask, now, sleep } from "./clock";
import { type Contender, contenders, type Lock } from "./contenders";

let lock: Lock;
let granted: Promise<number>;

export async function use(contender: Contender): Promise<void> {
  lock = await contenders[contender]();
}

export const cycle = (name: string, span: number): Promise<number> => meanTime(span, () => lock(name, () => {}));

/** The mean time of a tab's first cycles, before the browser has optimised its code. */
export async function firstCycles(name: string, count: number): Promise<number> {
  await lock(name, () => {}); // it connects, which the table of cold pages measures
  const began = now();
  for (let i = 0; i < count; i++) await lock(name, () => {});
  return (now() - began) / count;
}

/**
 * Takes the lock over and over between two moments, and gives the time of each grant.
 * With `yields` it waits for a new task inside the lock and outside it, as real work does.
 */
export async function contend(name: string, from: number, until: number, yields: boolean): Promise<number[]> {
  const grants: number[] = [];
  const take = async () => {
    while (now() < until) {
      await lock(name, () => grants.push(now()) && yields && nextTask());
      if (yields) await nextTask();
    }
  };
  await sleep(from - now());
  await Promise.race([take(), sleep(until - now() + 1500)]); // a peer may leave a waiter stranded
  return grants.filter((at) => at <= until);
}

/** Asks for a lock that it then keeps. */
export function ask(name: string): void {
  granted = new Promise((resolve, reject) => {
    lock(name, () => new Promise(() => resolve(now()))).catch(reject);
  });
}

/** Gives null if there is no grant within `patience` ms. */
export const grantTime = (patience: number): Promise<number | null> =>
  Promise.race([granted, sleep(patience).then(() => null)]);

export async function timeToGrant(name: string): Promise<number> {
  const asked = now();
  ask(name);
  return (await granted) - asked;
}
