import { equal, held, hold, it, locks, modes, ok, requestsFor, same } from "./framework.js";

it("an empty snapshot has two empty arrays", async () => {
  const snapshot = await locks.query();
  same(Object.getPrototypeOf(snapshot), Object.prototype);
  for (const list of [snapshot.held, snapshot.pending]) same(Object.getPrototypeOf(list), Array.prototype);
  equal(snapshot, { held: [], pending: [] });
});

it("an entry has a client id, a mode and a name", async (name) => {
  const holders = [hold(name), hold(name, { mode: "shared" })];
  const { held, pending } = await locks.query();
  const { clientId } = held[0];
  ok(typeof clientId === "string" && clientId !== "", "a client id");
  equal(held, [{ clientId, mode: "exclusive", name }]);
  equal(pending, [{ clientId, mode: "shared", name }]);
  await Promise.all(holders.map((holder) => holder.release()));
});

it("a snapshot reflects earlier calls, awaited or not, and no later ones", async (name) => {
  const before = modes(name);
  const first = hold(name);
  const between = modes(name);
  const second = hold(name);
  equal(await Promise.all([before, between, modes(name)]), [
    [[], []],
    [["exclusive"], []],
    [["exclusive"], ["exclusive"]],
  ]);
  await Promise.all([first.release(), second.release()]);
  equal(await modes(name), [[], []]);
});

it("a snapshot lists every name and every shared holder", async (name) => {
  const holders = await Promise.all([
    held(`${name} a`),
    held(`${name} b`, { mode: "shared" }),
    held(`${name} b`, { mode: "shared" }),
  ]);
  equal((await locks.query()).held.map((entry) => entry.name).sort(), [`${name} a`, `${name} b`, `${name} b`]);
  await Promise.all(holders.map((holder) => holder.release()));
});

it("a snapshot is a copy, and the client id is stable", async (name) => {
  const first = await locks.request(name, () => locks.query());
  const { clientId } = first.held[0];
  first.held[0].clientId = "changed";
  same((await locks.request(name, () => requestsFor(name))).held[0].clientId, clientId);
});
