import * as jobs from "./jobs";
import * as locks from "./locks";

const commands = { ...locks, ...jobs };

export type Commands = typeof commands;

Object.assign(globalThis, { commands });
