import { expect, it, vi } from 'vitest';
import { distinctRows, setUp } from './support.ts';

const scopes: string[] = [];

// No real credential class is ever constructed: it would look for the cloud's metadata address.
vi.mock('@azure/identity', () => ({
  ManagedIdentityCredential: class {
    async getToken(scope: string) {
      return { token: `token-${scopes.push(scope)}`, expiresOnTimestamp: Date.now() + 3_600_000 };
    }
  },
}));

it('signs in with Entra, keeps the token, and drops one that was refused', async () => {
  const { score, judge } = await setUp(['relevance'], {
    config: { auth: 'managed_identity' },
    reply: (_call, count) => (count === 2 ? { status: 401 } : undefined),
  });
  for (const row of distinctRows(3)) await score(row);
  expect(judge.calls.map(({ headers }) => headers.authorization)).toEqual([
    'Bearer token-1',
    'Bearer token-1',
    'Bearer token-2',
  ]);
  expect(scopes[0]).toBe('https://ai.azure.com/.default');
});
