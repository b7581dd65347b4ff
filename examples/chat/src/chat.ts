// One socket for all tabs. The tab that leads has it, and the others call and listen.

import { call, key, onLeader, type ServiceName, serve, subscribe } from "tabonce";
import { report } from "./session";
import { connect, type Message, type State } from "./socket";

export interface Chat {
  state: State;
  messages: Message[];
}

// #region socket
interface Methods {
  send(id: string, text: string): Promise<void>;
  replay(after: number): void;
}

export const chatOf = (user: string): ServiceName<Methods, Partial<Chat>> => key("chat", user);

export function joinChat(user: string, signal: AbortSignal, show: (chat: Chat) => void): void {
  const name = chatOf(user);
  const messages: Message[] = [];
  let state: State = "connecting";

  serve(name, { signal }, ({ signal, publish }) => {
    const send = connect({
      user,
      signal,
      after: messages.length,
      onMessage: (message) => publish({ messages: [message] }),
      onState: (state) => publish({ state }),
    });
    return {
      send: async (id, text) => (messages.some((message) => message.id === id) ? undefined : send(id, text)),
      replay: (after) => publish({ state, messages: messages.slice(after) }),
    };
  }).catch(report);

  const unsubscribe = subscribe(name, (news) => {
    for (const message of news.messages ?? []) if (message.number === messages.length + 1) messages.push(message);
    state = news.state ?? state;
    show({ state, messages: [...messages] });
  });
  // A change of leader is the only time at which this tab can have missed something.
  const unwatch = onLeader(name, (leader) => {
    state = "connecting";
    show({ state, messages: [...messages] });
    if (leader) call(name, "replay", [messages.length], { retry: true, signal }).catch(() => {});
  });
  signal.addEventListener("abort", unsubscribe);
  signal.addEventListener("abort", unwatch);
}

export function say(user: string, text: string, signal?: AbortSignal): Promise<void> {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return call(chatOf(user), "send", [id, text], { retry: true, signal });
}
// #endregion
