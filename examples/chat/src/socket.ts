// A WebSocket that reconnects and resumes. It knows nothing of tabs.

import { accessToken } from "./session";

/** The server numbers a user's messages from 1. The id is the sender's, and lets the server drop a repeat. */
export interface Message {
  number: number;
  id: string;
  text: string;
}

export type State = "connecting" | "connected";

interface Options {
  user: string;
  signal: AbortSignal;
  /** The number of the last message that need not be sent again. */
  after: number;
  onMessage(message: Message): void;
  onState(state: State): void;
}

const unauthorized = 4001;

/** Returns the function that sends, which resolves once the server has the message. */
export function connect({ user, signal, after, onMessage, onState }: Options) {
  const unconfirmed = new Map<string, { frame: string; confirm(): void }>();
  let socket: WebSocket | undefined;
  let connected = false;

  async function dial(refused?: string): Promise<void> {
    const token = await accessToken(user, refused).catch(() => undefined);
    if (signal.aborted) return;
    if (!token) return void setTimeout(dial, 1000, refused);
    const own = new WebSocket(`${location.origin.replace("http", "ws")}/api/socket`);
    socket = own;
    own.onopen = () => own.send(JSON.stringify({ token, after }));
    own.onmessage = ({ data }) => {
      if (data === "ready") {
        connected = true;
        for (const { frame } of unconfirmed.values()) own.send(frame);
        return onState("connected");
      }
      const message: Message = JSON.parse(data);
      after = message.number;
      onMessage(message);
      unconfirmed.get(message.id)?.confirm();
      unconfirmed.delete(message.id);
    };
    own.onclose = ({ code }) => {
      connected = false;
      onState("connecting");
      if (!signal.aborted) setTimeout(dial, 1000, code === unauthorized ? token : undefined);
    };
  }
  signal.addEventListener("abort", () => socket?.close());
  dial();

  return (id: string, text: string) =>
    new Promise<void>((confirm) => {
      const frame = JSON.stringify({ id, text });
      unconfirmed.set(id, { frame, confirm });
      if (connected) socket?.send(frame);
    });
}
