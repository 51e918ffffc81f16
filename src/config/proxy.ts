import { UserError } from '../model/errors.ts';

/** This machine, and the address at which an Azure host hands out its identity's tokens. */
const NEVER_PROXIED = ['localhost', '127.0.0.1', '::1', '[::1]', '169.254.169.254'];

const variable = (name: string): string | undefined => process.env[name.toLowerCase()] || process.env[name];

/**
 * Sends this thread's https:// requests through HTTPS_PROXY, which Node ignores unless asked. Plain http:// goes direct:
 * it reaches a neighbour, such as a collector, and a proxy could read the conversations in it.
 */
export function followProxyVariables(): void {
  const { env } = process;
  const [proxy, exceptions] = [variable('HTTPS_PROXY'), variable('NO_PROXY')];
  if (!(proxy || variable('HTTP_PROXY') || variable('ALL_PROXY')) || exceptions === '*') return;
  // Azure's SDK reads the variables itself, and would ask the proxy for a managed identity's token.
  const identityHosts = [env.IDENTITY_ENDPOINT, env.MSI_ENDPOINT].map((url) => URL.parse(url ?? '')?.hostname);
  const direct = new Set([...(exceptions?.split(',') ?? []), ...NEVER_PROXIED, ...identityHosts].filter(Boolean));
  env.NO_PROXY = env.no_proxy = [...direct].join();
  if (!proxy) return;

  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? '')) {
    throw new UserError('invalid_config', 'HTTPS_PROXY is not an http:// or https:// URL.', 'Correct it or unset it.');
  }
  // `fetch` falls back on the real variables for whatever it is not given.
  const hidden = Object.entries(env).filter(([name]) => /^http_proxy$/i.test(name));
  for (const [name] of hidden) delete env[name];
  // Node has this from 24.14 on.
  process.getBuiltinModule('node:http').setGlobalProxyFromEnv?.({ HTTPS_PROXY: url, NO_PROXY: env.NO_PROXY });
  Object.assign(env, Object.fromEntries(hidden));
}
