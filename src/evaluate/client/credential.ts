import { tokenSource } from '../../net/token.ts';
import type { EntraSettings } from '../../config/scalars.ts';
import { UserError } from '../../model/errors.ts';
import { JudgeFailure } from './failure.ts';

export interface Credential {
  headers(): Promise<Record<string, string>>;
  /** Discards the token after the server has refused it. */
  forget(): void;
}

/** An Entra token for `scope` where `auth` is set, else the key in the headers that `carry` puts it in. */
export function credentialOf(
  settings: EntraSettings & { api_key?: string },
  scope: string,
  carry: (key: string) => Record<string, string>,
): Credential {
  if (!settings.auth) return { headers: async () => (settings.api_key ? carry(settings.api_key) : {}), forget() {} };
  const token = tokenSource(settings, scope);
  return {
    forget: () => token.forget(),
    async headers() {
      try {
        return { authorization: `Bearer ${await token()}` };
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        // Retry a failed sign-in, because an identity endpoint often starts later than the container beside it.
        throw Object.assign(new JudgeFailure('judge_auth', `${error.message} ${error.suggestion}`), {
          isPassing: true,
        });
      }
    },
  };
}
