// Signing in and out, and calling the API with tokens that all tabs share.

import { clear, get, refresh, set } from "tabonce";

export interface Tokens {
  user: string;
  access_token: string;
  refresh_token: string;
  /** In seconds. */
  expires_in: number;
}

/** Says whose data is stored, even when there are no tokens. */
export interface Login {
  user: string;
  at: number;
}

export const tokensKey = "session/tokens";
export const loginKey = "session/login";

// #region sign-out
export const signOut = () => clear("session/");

export async function signIn(user: string): Promise<void> {
  const tokens = await json<Tokens>(await fetch("/api/login", { method: "POST", body: user }));
  // After a session that the server ended, the same user still has unsent notes.
  if ((await get<Login>(loginKey))?.value.user !== user) await signOut();
  await set(loginKey, { user, at: Date.now() });
  await set(tokensKey, tokens);
}
// #endregion

// #region token
export async function accessToken(user: string, refused?: string): Promise<string> {
  const valid = (tokens: Tokens | null, { at }: { at: number }) =>
    !tokens || (tokens.access_token !== refused && Date.now() < at + 0.9 * tokens.expires_in * 1000);
  const options = { valid, runTimeout: 10_000, takeoverAfter: 15_000 };

  const { value } = await refresh<Tokens | null>(tokensKey, options, async ({ previous, idempotencyKey, signal }) => {
    if (!previous) throw new Error("Nobody is signed in.");
    const headers = { "Idempotency-Key": idempotencyKey };
    const response = await fetch("/api/token", { method: "POST", headers, body: previous.refresh_token, signal });
    return response.status === 400 ? null : json<Tokens>(response); // null: the server has ended the session
  });
  if (value?.user !== user) throw new Error(`${user} is no longer signed in.`);
  return value.access_token;
}

export async function api(user: string, path: string, init: RequestInit & { signal: AbortSignal }): Promise<Response> {
  // A job must return as soon as its signal aborts, or a tab that is being frozen keeps the job's lock.
  const { signal } = init;
  signal.throwIfAborted();
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  for (let token: string | undefined, tries = 1; ; tries++) {
    token = await Promise.race([accessToken(user, token), aborted]);
    const response = await fetch(path, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token}` } });
    if (response.status !== 401 || tries === 3) return response;
  }
}
// #endregion

export function json<T>(response: Response): Promise<T> {
  if (!response.ok) throw new Error(`The server answered ${response.status}.`);
  return response.json();
}

/** Sign-out ends what was running, which is no failure. */
export function report(error: Error): void {
  if (error.name !== "SupersededError") console.error(error);
}
