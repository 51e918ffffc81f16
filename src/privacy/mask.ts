import { withoutOverlaps, type Finding } from './finding.ts';
import { findPersonalData } from './personal-data.ts';
import { findSecrets } from './secrets.ts';

/** One value keeps one number throughout the text, so that a reader can still tell what refers to what. */
function mask(text: string, findings: Finding[]): string {
  const numbersByKind = new Map<string, Map<string, number>>();
  let masked = '';
  let position = 0;
  for (const { kind, start, end, identity } of findings) {
    const numbers = numbersByKind.get(kind) ?? new Map<string, number>();
    numbersByKind.set(kind, numbers);
    if (!numbers.has(identity)) numbers.set(identity, numbers.size + 1);
    masked += `${text.slice(position, start)}[${kind.toUpperCase()}_${numbers.get(identity)}]`;
    position = end;
  }
  return masked + text.slice(position);
}

/** Replaces credentials with placeholders such as `[API_KEY_1]`. */
export function maskSecrets(text: string): string {
  return mask(text, findSecrets(text));
}

/** Replaces credentials, e-mail addresses and phone, card and IBAN numbers with placeholders such as `[EMAIL_1]`. */
export function maskPersonalData(text: string): string {
  return mask(text, withoutOverlaps<Finding['kind']>([...findSecrets(text), ...findPersonalData(text)]));
}
