import type { dashboardRoutes } from '../api/dashboard.ts';
import type { evalRoutes } from '../api/evals.ts';
import type { insightRoutes } from '../api/insights.ts';
import { remoteService } from '../api/remote.ts';
import type { Service } from '../api/route.ts';
import type { statusRoutes } from '../api/status.ts';
import { currentToken } from './session.ts';

type Stored = typeof dashboardRoutes & typeof evalRoutes & typeof insightRoutes;

const endpoint = new URL('.', location.href).href;
const routes: Stored = await (await fetch('assets/routes.json')).json();

/** The routes of a running sidecar are absent under `turnmark ui`. */
export const api: Service<Stored> & Partial<Service<typeof statusRoutes>> = remoteService(routes, {
  endpoint,
  get token() {
    return currentToken();
  },
});

/** Rejects unless the server accepts the token. */
export async function checkToken(token: string): Promise<void> {
  await remoteService(routes, { endpoint, token }).listLabels({ limit: 1 });
}

/** Reads a list to its end. */
export async function allItems<Item, Token>(
  read: (after?: Token) => Promise<{ items: Item[]; next: Token | null }>,
): Promise<Item[]> {
  const all: Item[] = [];
  let after: Token | undefined;
  do {
    const { items, next } = await read(after);
    all.push(...items);
    after = next ?? undefined;
  } while (after !== undefined);
  return all;
}
