import { withoutOverlaps, type Finding } from './finding.ts';
import { findPersonalData } from './personal-data.ts';
import { findSecrets } from './secrets.ts';

/**
 * `personal` masks secrets too. One value keeps one number in all the texts that a masker is given, so that a reader
 * can still tell what refers to what.
 */
export function createMasker(scope: 'secrets' | 'personal'): (text: string) => string {
  const numbersByKind = new Map<string, Map<string, number>>();
  return (text) => {
    const secrets: Finding[] = findSecrets(text);
    const personal = scope === 'personal' ? findPersonalData(text) : [];
    if (secrets.length + personal.length === 0) return text;
    let masked = '';
    let position = 0;
    for (const { kind, start, end, identity } of withoutOverlaps([...secrets, ...personal])) {
      const numbers = numbersByKind.get(kind) ?? new Map<string, number>();
      numbersByKind.set(kind, numbers);
      if (!numbers.has(identity)) numbers.set(identity, numbers.size + 1);
      masked += `${text.slice(position, start)}[${kind.toUpperCase()}_${numbers.get(identity)}]`;
      position = end;
    }
    return masked + text.slice(position);
  };
}

/** Replaces credentials with placeholders such as `[API_KEY_1]`. */
export function maskSecrets(text: string): string {
  return createMasker('secrets')(text);
}

/** Replaces credentials and personal data with placeholders such as `[EMAIL_1]`. */
export function maskPersonalData(text: string): string {
  return createMasker('personal')(text);
}
