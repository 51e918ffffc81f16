import type { dashboardRoutes } from '../api/dashboard.ts';
import type { evalRoutes } from '../api/evals.ts';
import { remoteService, type Connection } from '../api/remote.ts';
import type { Service } from '../api/route.ts';
import type { statusRoutes } from '../api/status.ts';

type Stored = typeof dashboardRoutes & typeof evalRoutes;

const TOKEN_KEY = 'turnmark.token';

// Storage rather than a cookie, which the browser would also send to every other port of this host.
const connection: Connection = {
  endpoint: new URL('.', location.href).href,
  token: sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY) ?? undefined,
};

const routes: Stored = await (await fetch('assets/routes.json')).json();

/** The routes of a running sidecar are absent under `turnmark ui`. */
export const api: Service<Stored> & Partial<Service<typeof statusRoutes>> = remoteService(routes, connection);

export function isSignedIn(): boolean {
  return connection.token !== undefined;
}

/** Keeps the token only once the server has accepted it. */
export async function signIn(token: string, isRemembered: boolean): Promise<void> {
  await remoteService(routes, { ...connection, token }).listLabels({ limit: 1 });
  connection.token = token;
  (isRemembered ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
}

export function signOut(): void {
  connection.token = undefined;
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(TOKEN_KEY);
}
