import assert from "node:assert/strict";
import { test } from "node:test";
import { interleave, judge } from "../../bench/figures.mjs";

const met = (unit, ours, theirs, target) => judge({ what: "", unit, ours, peer: ["peer", theirs], ...target }).met;

test("a time leads by being lower, and a rate by being higher", () => {
  assert.equal(met("ms", [1], [5], { lead: 5 }), true);
  assert.equal(met("ms", [5], [1], { lead: 5 }), false);
  assert.equal(met("/s", [5], [1], { lead: 5 }), true);
  assert.equal(met("/s", [1], [5], { lead: 5 }), false);
});

test("a cost is judged by the median of each round's ratio", () => {
  assert.equal(met("ms", [1.4, 14, 900], [1, 10, 100], { cost: 1.5 }), true);
  assert.equal(met("ms", [1.6, 10, 160], [1, 10, 100], { cost: 1.5 }), false);
});

test("a limit of zero is a target, and a missing figure meets none", () => {
  assert.equal(met("", [0], [], { limit: 0 }), true);
  assert.equal(met("", [1], [], { limit: 0 }), false);
  assert.equal(met("ms", [], [], { limit: 10 }), false);
  assert.equal(met("ms", [1], [1], {}), undefined);
});

test("subjects take turns at going first, and the warm-up is dropped", async () => {
  let turn = 0;
  assert.deepEqual(await interleave({ a: 0, b: 0 }, { rounds: 2 }, async () => turn++), { a: [3, 4], b: [2, 5] });
});
