import { type FormEvent, useEffect, useRef, useState } from "react";
import { useLeader, useValue } from "tabonce/react";
import { type Chat, chatOf, joinChat, say } from "./chat";
import { addNote, notesKey, syncNotes } from "./notes";
import { type Login, loginKey, signIn, signOut, type Tokens, tokensKey } from "./session";

// #region app
export function App() {
  const user = useValue<Tokens | null>(tokensKey)?.user;
  const login = useValue<Login>(loginKey);
  // A frozen tab can miss a sign-out, which ended its jobs. A new key starts them again.
  return login && login.user === user ? <Home key={login.at} user={login.user} /> : <SignIn />;
}
// #endregion

function SignIn() {
  return (
    <>
      <h1>Chat and notes</h1>
      <p>Sign in under any name, then open this page in more tabs.</p>
      <Entry name="user" hint="Your name" action="Sign in" submit={signIn} />
    </>
  );
}

function Home({ user }: { user: string }) {
  const [chat, setChat] = useState<Chat>({ state: "connecting", messages: [] });
  const notes = useValue<{ id: string; text: string }[]>(notesKey);
  const leader = useLeader(chatOf(user));
  const session = useRef<AbortSignal>(undefined);
  useEffect(() => {
    const stop = new AbortController();
    session.current = stop.signal;
    joinChat(user, stop.signal, setChat);
    syncNotes(user, stop.signal);
    return () => stop.abort();
  }, [user]);

  return (
    <>
      <header>
        <h1>Hello, {user}</h1>
        <button type="button" id="sign-out" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main>
        <section>
          <h2>Chat</h2>
          <p role="status">
            The socket is {chat.state}
            {leader && (leader.local ? " in this tab" : " in another tab")}.
          </p>
          <List id="messages" items={chat.messages} />
          <Entry name="message" hint="Message" action="Send" submit={(text) => say(user, text, session.current)} />
        </section>
        <section>
          <h2>Notes</h2>
          <p>Those written offline are sent later.</p>
          <List id="notes" items={notes ?? []} />
          <Entry name="note" hint="Note" action="Add" submit={addNote} />
        </section>
      </main>
    </>
  );
}

function List({ id, items }: { id: string; items: { id: string; text: string }[] }) {
  return (
    <ol id={id}>
      {items.map((item) => (
        <li key={item.id}>{item.text}</li>
      ))}
    </ol>
  );
}

function Entry(props: { name: string; hint: string; action: string; submit(text: string): Promise<void> }) {
  const [status, setStatus] = useState({ busy: 0, error: "" });
  async function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget).get(props.name));
    event.currentTarget.reset();
    setStatus(({ busy }) => ({ busy: busy + 1, error: "" }));
    const error = await props.submit(text).then(
      () => "",
      (error) => `"${text}" did not go through. ${error.message}`,
    );
    setStatus(({ busy }) => ({ busy: busy - 1, error }));
  }
  return (
    <>
      <form onSubmit={onSubmit} aria-busy={status.busy > 0}>
        <input name={props.name} aria-label={props.hint} placeholder={props.hint} autoComplete="off" required />
        <button type="submit">{props.action}</button>
      </form>
      <p role="alert">{status.error}</p>
    </>
  );
}
