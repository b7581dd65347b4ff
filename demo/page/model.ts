// The messages from the server's feed and from the Go program. They mirror the Go types.

export interface Settings {
  report: string;
  crash: boolean;
  cache: string;
  slow: boolean;
  paused: boolean;
  days: number;
  round: string;
}

export interface Tab {
  id: string;
  name: string;
  client: string;
  /** The spans that are still open, by job. */
  doing: Record<string, Span>;
}

export interface Tally {
  triggers: number;
  requests: number;
  executions: number;
  peak: number;
}

export interface TabEvent {
  at: number;
  tab: string;
  job: string;
  kind: string;
  detail: string;
}

export interface Span {
  tab: string;
  job: string;
  activity: string;
  from: number;
  to?: number;
}

export interface Room {
  settings: Settings;
  tabs: Tab[];
  tallies: Record<string, Tally | undefined>;
  armed: Record<string, boolean | undefined>;
}

export interface Update extends Room {
  events?: TabEvent[];
  spans?: Span[];
  now: number;
  restart?: boolean;
  command?: string;
}

/** The current state of this tab, from its Go program. */
export interface State {
  doing: Record<string, string | undefined>;
  answers: Record<string, { text: string; by: string } | undefined>;
  errors: Record<string, string | undefined>;
  day: string;
  stopped: boolean;
}

export interface Identity {
  room: string;
  tab: string;
  client: string;
}

export interface Backend {
  kind: "native" | "server" | "local";
  hasNative: boolean;
}

export interface Snapshot {
  Held: Request[] | null;
  Pending: Request[] | null;
}

interface Request {
  Name: string;
  Mode: 0 | 1;
  ClientID: string;
}

/** A message from the Go program. One field is set. */
export interface Message {
  backend?: Backend;
  identity?: Identity;
  state?: State;
  /** For the server. */
  action?: object;
  connection?: string;
  snapshot?: Snapshot;
  /** Why the back end does not let this tab in yet. */
  refusal?: string;
  error?: string;
}

/** What the page is drawn from. */
export interface View {
  state: State;
  /** Missing while the feed is not connected, since it would be out of date. */
  room?: Room;
  /** This tab, as the server last described it. */
  me?: Tab;
  backend?: Backend;
  connection?: string;
  serverDown?: boolean;
  problem?: string;
}

/** Whether the poller's activity is one that has its lock. */
export const leads = (activity = ""): boolean => ["leading", "holding", "hung"].includes(activity);

export const isCut = ({ room, me }: View): boolean => Boolean(room && me?.doing.network);
