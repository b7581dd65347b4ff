import * as jobs from "./jobs";
import * as locks from "./locks";
import * as outbox from "./outbox";
import * as services from "./services";

const commands = { ...locks, ...jobs, ...services, ...outbox };

export type Commands = typeof commands;

Object.assign(globalThis, { commands });
