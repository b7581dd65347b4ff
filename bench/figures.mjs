// @ts-check
// Taking figures in rounds, and setting them against their targets.

/**
 * @typedef {object} Row
 * @property {string} what
 * @property {string} unit  A rate, which ends in "/s", is better when higher; all else when lower.
 * @property {number[]} ours  One figure for each round.
 * @property {[name: string, figures: number[]]} [peer]
 * @property {number} [lead]  Target: at least this many times as good as the peer.
 * @property {number} [cost]  Target: at most this many times the peer's figure.
 * @property {number} [limit]  Target: at most this figure.
 */

/**
 * Measures each subject in turn, round after round, so that a slow spell falls on all alike.
 * @template S, F
 * @param {Record<string, S>} subjects
 * @param {{rounds: number, warmUp?: boolean}} plan
 * @param {(subject: S, round: number) => Promise<F>} measure
 * @returns {Promise<Record<string, F[]>>}
 */
export async function interleave(subjects, { rounds, warmUp = true }, measure) {
  const turns = Object.entries(subjects);
  /** @type {Record<string, F[]>} */
  const figures = Object.fromEntries(turns.map(([name]) => [name, []]));
  for (let round = warmUp ? -1 : 0; round < rounds; round++, turns.reverse()) {
    for (const [name, subject] of turns) {
      const figure = await measure(subject, round);
      if (round >= 0) figures[name].push(figure);
    }
  }
  return figures;
}

/** @param {number[]} figures */
export function median(figures) {
  const sorted = [...figures].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** @param {number} figure */
const short = (figure) => figure.toLocaleString("en", { maximumSignificantDigits: 3 });

/** @type {(figures: number[], unit: string) => string} */
function spread(figures, unit) {
  const [low, high] = [short(Math.min(...figures)), short(Math.max(...figures))];
  return short(median(figures)) + unit + (low === high ? "" : ` (${low}–${high})`);
}

/**
 * Ratios are taken within each round, and judged by their median.
 * @param {Row} row
 * @returns {{cells: string[], met?: boolean}}
 */
export function judge({ what, unit, ours, peer, lead, cost, limit }) {
  const isRate = unit.endsWith("/s");
  const suffix = isRate || !unit ? unit : ` ${unit}`;
  const leads = peer?.[1].map((theirs, round) => (isRate ? ours[round] / theirs : theirs / ours[round])) ?? [];
  const costs = leads.map((ratio) => 1 / ratio);
  let [target, met] = ["", /** @type {boolean | undefined} */ (undefined)];
  if (lead !== undefined) [target, met] = [`lead ≥ ${lead}×`, median(leads) >= lead];
  if (cost !== undefined) [target, met] = [`cost ≤ ${cost}×`, median(costs) <= cost];
  if (limit !== undefined) [target, met] = [`≤ ${short(limit)}${suffix}`, median(ours) <= limit];
  const asLead = cost === undefined && (lead !== undefined || median(leads) >= 1);
  const cells = [
    what,
    peer ? short(median(ours)) + suffix : spread(ours, suffix),
    peer ? `${peer[0]}: ${short(median(peer[1]))}${suffix}` : "",
    peer ? (asLead ? `lead ${spread(leads, "×")}` : `cost ${spread(costs, "×")}`) : "",
    met === undefined ? "" : `${target}: ${met ? "met" : "**missed**"}`,
  ];
  return { cells, met };
}

/**
 * A Markdown table that also lines up in a terminal.
 * @param {Row[]} rows
 */
export function table(rows) {
  const all = [["", "tabonce", "beside", "ratio", "target"], ...rows.map((row) => judge(row).cells)];
  const widths = all[0].map((_, column) => Math.max(...all.map((cells) => cells[column].length)));
  const [head, ...body] = all.map((cells) => cells.map((cell, column) => cell.padEnd(widths[column])));
  return [head, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
