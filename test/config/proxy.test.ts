import { afterEach, expect, it, vi } from 'vitest';
import { followProxyVariables } from '../../src/config/proxy.ts';

function setVariables(values: Record<string, string>) {
  for (const name of ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY', 'NO_PROXY', 'IDENTITY_ENDPOINT']) {
    vi.stubEnv(name.toLowerCase(), undefined).stubEnv(name, values[name]);
  }
}

afterEach(() => void vi.unstubAllEnvs());

it("keeps a managed identity's token away from the proxy that Azure's SDK would use", () => {
  setVariables({
    HTTP_PROXY: 'http://proxy.invalid',
    NO_PROXY: '.internal',
    IDENTITY_ENDPOINT: 'http://identity.invalid:8081/msi',
  });
  followProxyVariables();
  expect(process.env.NO_PROXY!.split(',')).toEqual(
    expect.arrayContaining(['.internal', 'localhost', 'identity.invalid']),
  );
});

it('refuses a proxy that it cannot use, without quoting its password', () => {
  setVariables({ HTTPS_PROXY: 'socks5://user:secret@proxy.invalid' });
  expect(followProxyVariables).toThrow(/^HTTPS_PROXY is not an http:\/\/ or https:\/\/ URL\.$/);
});
