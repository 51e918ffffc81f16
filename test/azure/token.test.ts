import { afterEach, expect, it, vi } from 'vitest';
import { tokenSource } from '../../src/net/token.ts';

const { getToken } = vi.hoisted(() => ({ getToken: vi.fn() }));

// No real credential class is ever constructed: it would look for the cloud's metadata address.
vi.mock('@azure/identity', () => ({
  ManagedIdentityCredential: class {
    getToken = getToken;
  },
}));

const never = () => new Promise(() => {});
const lasting = (token: string, milliseconds: number) => ({ token, expiresOnTimestamp: Date.now() + milliseconds });

afterEach(() => void vi.restoreAllMocks());

it('gives up a sign-in that hangs, and tries again', async () => {
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  vi.spyOn(AbortSignal, 'timeout').mockImplementationOnce(() => timeout(10));
  getToken.mockImplementationOnce(never).mockResolvedValueOnce(lasting('second', 3_600_000));
  const token = tokenSource({ auth: 'managed_identity' }, 'scope');
  await expect(token()).rejects.toMatchObject({ code: 'entra_sign_in', message: expect.stringContaining('Timeout') });
  expect(await token()).toBe('second');
});

it('goes on with a token that is still valid while its renewal is under way', async () => {
  const renewal = Promise.withResolvers();
  getToken.mockResolvedValueOnce(lasting('old', 240_000)).mockReturnValueOnce(renewal.promise);
  const token = tokenSource({ auth: 'managed_identity' }, 'scope');
  expect([await token(), await token(), await token()]).toEqual(['old', 'old', 'old']);
  renewal.resolve(lasting('new', 3_600_000));
  await expect.poll(token).toBe('new');
});
