import type { AccessToken, TokenCredential } from '@azure/identity';
import type { EntraSettings } from '../config/scalars.ts';
import { unlessAborted } from '../model/abort.ts';
import { UserError } from '../model/errors.ts';

const RENEW_BEFORE_EXPIRY_MS = 5 * 60_000;
const LEAST_VALIDITY_MS = 30_000;
const SIGN_IN_TIMEOUT_MS = 20_000;

const FIXES = {
  managed_identity: 'Assign a managed identity to this host, and set client_id if it is user-assigned.',
  workload_identity: 'Check AZURE_TENANT_ID, AZURE_FEDERATED_TOKEN_FILE, and client_id or AZURE_CLIENT_ID.',
  azure_cli: 'Install the Azure CLI and run `az login`.',
};

export interface TokenSource {
  (): Promise<string>;
  /** For when a server has refused the token: the next call asks for another. */
  forget(): void;
}

async function loadCredential({ auth, client_id: clientId }: EntraSettings): Promise<TokenCredential> {
  const identity = await import('@azure/identity');
  if (auth === 'azure_cli') return new identity.AzureCliCredential();
  if (auth === 'workload_identity') return new identity.WorkloadIdentityCredential({ clientId });
  return new identity.ManagedIdentityCredential({ clientId });
}

/** Entra tokens for `scope`, kept until shortly before they expire. Throws a UserError with the code `entra_sign_in`. */
export function tokenSource(settings: EntraSettings, scope: string): TokenSource {
  const kind = settings.auth ?? 'managed_identity';
  let credential: TokenCredential | undefined;
  let current: AccessToken | null = null;
  let renewing: Promise<string> | undefined;

  const validFor = (milliseconds: number): string | undefined =>
    current && current.expiresOnTimestamp - Date.now() > milliseconds ? current.token : undefined;

  async function renew(): Promise<string> {
    try {
      credential ??= await loadCredential(settings);
      // The managed identity and CLI credentials ignore the signal, and would hold every caller for as long as they hang.
      const abortSignal = AbortSignal.timeout(SIGN_IN_TIMEOUT_MS);
      current = await unlessAborted(credential.getToken(scope, { abortSignal }), abortSignal);
      if (current) return current.token;
      throw new Error('No token');
    } catch (error) {
      const stillValid = validFor(0);
      if (stillValid) return stillValid;
      // The SDK's message can quote a server's reply, so only Entra's error number is taken from it.
      const cause = /AADSTS\d+/.exec(String(error))?.[0] ?? (error as Error).name;
      throw new UserError('entra_sign_in', `Could not sign in to Entra by ${kind} (${cause}).`, FIXES[kind]);
    }
  }

  async function token(): Promise<string> {
    const fresh = validFor(RENEW_BEFORE_EXPIRY_MS);
    if (fresh) return fresh;
    renewing ??= renew().finally(() => (renewing = undefined));
    // While the old token is valid, callers use it and do not wait for the renewal.
    renewing.catch(() => {});
    return validFor(LEAST_VALIDITY_MS) ?? renewing;
  }
  return Object.assign(token, { forget: () => void (current = null) });
}
