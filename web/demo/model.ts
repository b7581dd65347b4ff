// What the server's feed and the Go program say. Their Go types are the source of these.

export interface Dials {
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
  polling: boolean;
  leading: boolean;
  cut: boolean;
}

export interface Tally {
  triggers: number;
  requests: number;
  executions: number;
  peak: number;
}

export interface Note {
  at: number;
  tab: string;
  job: string;
  kind: string;
  detail: string;
}

export interface Room {
  dials: Dials;
  tabs: Tab[];
  tallies: Record<string, Tally | undefined>;
  failing: Record<string, boolean | undefined>;
}

export interface Update extends Room {
  notes?: Note[];
  restart?: boolean;
  command?: string;
}

export interface Identity {
  room: string;
  tab: string;
  client: string;
  backend: "native" | "server";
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
  identity?: Identity;
  /** For the server. */
  action?: object;
  value?: { job: string; text: string; by: string };
  connection?: string;
  snapshot?: Snapshot;
  error?: string;
}
