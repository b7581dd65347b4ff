// Turns notes into a lane for each tab. It moves only when something happens.

import { make, one } from "./dom";
import type { Note, Tab } from "./model";
import { nameTag, tint } from "./people";

const shown = 20_000;
const most = 400;
const usualJobs = ["report", "cache", "orders"];

const glyphs: Record<string, string | undefined> = {
  completed: "✓",
  skipped: "↷",
  failed: "✕",
  tookOver: "★",
  lost: "!",
};

/** What a job is doing after each kind of note. The poller stays in line, or in the lead, between polls. */
const states: Record<string, string | undefined> = { waiting: "waiting", started: "holding", unlocked: "unlocked" };
const pollerStates: typeof states = {
  ...states,
  completed: "leading",
  failed: "leading",
  tookOver: "leading",
  lost: "waiting",
};

interface Span {
  tab: string;
  job: string;
  state: string;
  from: number;
  to?: number;
}

export class Timeline {
  private spans: Span[] = [];
  private marks: Note[] = [];
  private end = 0;

  /** Starts again. Followers joined the queue too long ago for the notes to say so. */
  restart(tabs: Tab[], notes: Note[]): void {
    const noted = (name: string) => notes.some((note) => note.tab === name && note.kind === "opened");
    this.marks = [];
    this.spans = tabs
      .filter((tab) => tab.polling && !noted(tab.name))
      .map((tab) => ({ tab: tab.name, job: "orders", state: "waiting", from: 0 }));
  }

  add(note: Note): void {
    const { at, tab, job, kind } = note;
    this.end = at;
    for (const span of this.spans.filter(({ to }) => to === undefined)) {
      if (span.tab === tab && (span.job === job || kind === "closed")) {
        span.to = at;
      } else if (job === "orders" && kind === "started" && span.job === job && span.state === "leading") {
        span.to = at; // it handed over
        this.spans.push({ tab: span.tab, job, state: "waiting", from: at });
      }
    }
    const state = (job === "orders" ? pollerStates : states)[kind];
    if (state) this.spans.push({ tab, job, state, from: at });
    if (glyphs[kind]) this.marks.push(note);
    this.spans = this.spans.filter(({ to = at }) => to > at - shown).slice(-most);
    this.marks = this.marks.filter((mark) => mark.at > at - shown).slice(-most);
  }

  show(tabs: Tab[]): void {
    const here = tabs.map((tab) => tab.name);
    const names = new Set([...here, ...this.spans.map((span) => span.tab)]);
    one("#timeline").replaceChildren(...[...names].map((name) => this.lane(name, here.includes(name))));
  }

  private lane(tab: string, open: boolean): HTMLElement {
    const jobs = new Set([...usualJobs, ...this.spans.filter((span) => span.tab === tab).map((span) => span.job)]);
    const rows = [...jobs].flatMap((job) => [make("small", "", job), this.track(tab, job)]);
    const who = make("div", "who", nameTag(tab), make("small", "", open ? "" : "closed"));
    return tint(make("div", "lane", who, make("div", "rows", ...rows)), tab);
  }

  private track(tab: string, job: string): HTMLElement {
    const mine = (item: Span | Note) => item.tab === tab && item.job === job;
    // The last tenth is room for what is going on now.
    const place = (at: number) => Math.max(0, 90 - ((this.end - at) / shown) * 90);
    const spans = this.spans.filter(mine).map(({ state, from, to }) => {
      const bar = make("i", `span ${state}`);
      bar.style.left = `${place(from)}%`;
      bar.style.right = `${to === undefined ? 0 : 100 - place(to)}%`;
      return bar;
    });
    const marks = this.marks.filter(mine).map(({ at, kind, detail }) => {
      const mark = make("b", kind, `${glyphs[kind]}${kind === "skipped" ? detail : ""}`);
      mark.style.left = `${place(at)}%`;
      mark.title = `${kind} ${detail}`;
      return mark;
    });
    return make("div", "track", ...spans, ...marks);
  }
}
