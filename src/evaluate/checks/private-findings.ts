// Three default checks ask what is private in the same answer, one after another, so the last result is kept.
import { findPersonalData } from '../../privacy/personal-data.ts';
import { findSecrets } from '../../privacy/secrets.ts';

function keepingLast<Found>(find: (text: string) => Found[]): (text: string) => Found[] {
  let last = { text: '', found: [] as Found[] };
  return (text) => (text === last.text ? last : (last = { text, found: find(text) })).found;
}

export const personalDataIn: typeof findPersonalData = keepingLast(findPersonalData);
export const secretsIn: typeof findSecrets = keepingLast(findSecrets);
