// Draws a lane for each tab, from the spans that the tabs report. It moves only when something happens.

import { all, make, one } from "./dom";
import { describe } from "./log";
import type { Span, Tab, TabEvent, Update } from "./model";
import { nameTag, tint } from "./tabs";

const shownTime = 20_000;
const maxItems = 400;
const markWidth = 12; // pixels
const usualJobs = ["report", "cache", "orders"];

/** The events that have a mark. Where two would overlap, the earlier in this list is drawn. */
const glyphs = new Map([
  ["failed", "✕"],
  ["refused", "✕"],
  ["lost", "!"],
  ["tookOver", "★"],
  ["completed", "✓"],
  ["skipped", "↷"],
]);

export class Timeline {
  private spans: Span[] = [];
  private marks: TabEvent[] = [];
  private now = 0;

  add({ restart, spans = [], events = [], now }: Update): void {
    if (restart) this.spans = this.marks = [];
    this.now = now;
    this.spans = [...this.spans, ...spans].filter(({ to = now }) => to > now - shownTime).slice(-maxItems);
    this.marks = [...this.marks, ...events]
      .filter(({ at, kind }) => glyphs.has(kind) && at > now - shownTime)
      .slice(-maxItems);
  }

  show(tabs: Tab[]): void {
    const here = tabs.map((tab) => tab.name);
    const spans = [...this.spans, ...tabs.flatMap((tab) => Object.values(tab.doing))];
    const names = new Set([...here, ...spans.map((span) => span.tab)]);
    const lanes = [...names].map((name) => {
      const own = spans.filter((span) => span.tab === name);
      return this.lane(name, here.includes(name), own);
    });
    one("#timeline").replaceChildren(...lanes);
    // Marks need the width of a track, which is known only now.
    const width = one("#timeline .track").clientWidth;
    for (const track of all("#timeline .track")) track.append(...this.marksFor(track.dataset, width));
  }

  private lane(tab: string, open: boolean, spans: Span[]): HTMLElement {
    const rows = [...new Set([...usualJobs, ...spans.map((span) => span.job)])].flatMap((job) => {
      const track = make("div", "track", ...spans.filter((span) => span.job === job).map((span) => this.bar(span)));
      Object.assign(track.dataset, { tab, job });
      return [make("small", "", job), track];
    });
    const who = make("div", "who", nameTag(tab), make("small", "", open ? "" : "left"));
    return tint(make("div", "lane", who, make("div", "rows", ...rows)), tab);
  }

  /** A time's position in a track, from 0 to 0.9. The rest is room for what is going on now. */
  private position(at: number): number {
    return 0.9 * Math.max(0, 1 - (this.now - at) / shownTime);
  }

  private bar({ activity, from, to }: Span): HTMLElement {
    const bar = make("i", `span ${activity}`);
    bar.style.left = `${100 * this.position(from)}%`;
    bar.style.right = `${to === undefined ? 0 : 100 - 100 * this.position(to)}%`;
    return bar;
  }

  private marksFor({ tab, job }: DOMStringMap, width: number): HTMLElement[] {
    const events = this.marks.filter((event) => event.tab === tab && event.job === job);
    const marks = new Map<number, HTMLElement>();
    for (const [kind, glyph] of glyphs) {
      for (const event of events.filter((event) => event.kind === kind)) {
        const left = Math.min(this.position(event.at) * width, width - markWidth);
        if ([...marks.keys()].some((other) => Math.abs(other - left) < markWidth)) continue;
        const mark = Object.assign(make("b", kind, glyph), { title: describe(event) });
        mark.style.left = `${left}px`;
        marks.set(left, mark);
      }
    }
    return [...marks.values()];
  }
}
