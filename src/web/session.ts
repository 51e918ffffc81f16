// The token is in storage rather than a cookie, which the browser would also send to every other port of this host.
const TOKEN = 'turnmark.token';
/**
 * This value changes at each sign-out. A tab's token is valid only while the value is the one that it was stored with.
 */
const SIGN_OUT = 'turnmark.sign_out';

const listeners = new Set<() => void>();
const announce = (): void => listeners.forEach((listener) => listener());

export function currentToken(): string | undefined {
  if (sessionStorage.getItem(SIGN_OUT) !== localStorage.getItem(SIGN_OUT)) sessionStorage.removeItem(TOKEN);
  return sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? undefined;
}

export function keepToken(token: string, isRemembered: boolean): void {
  const lastSignOut = localStorage.getItem(SIGN_OUT);
  if (lastSignOut === null) sessionStorage.removeItem(SIGN_OUT);
  else sessionStorage.setItem(SIGN_OUT, lastSignOut);
  (isRemembered ? localStorage : sessionStorage).setItem(TOKEN, token);
  announce();
}

/** For a token that the server has refused. Other tabs may hold a better one. */
export function forgetToken(): void {
  (sessionStorage.getItem(TOKEN) === null ? localStorage : sessionStorage).removeItem(TOKEN);
  announce();
}

/** Ends access in every tab, also in those that are asleep now. It needs no server. */
export function signOut(): void {
  localStorage.removeItem(TOKEN);
  localStorage.setItem(SIGN_OUT, String(Math.random()));
  announce();
}

/** Calls `listener` whenever the token may have changed, in this tab or another. */
export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

for (const event of ['storage', 'pageshow']) addEventListener(event, announce);
