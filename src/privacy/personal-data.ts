import { findCards, findIbans } from './accounts.ts';
import { digitsOf, withPlainDigits } from './digits.ts';
import { findEmails } from './emails.ts';
import { matchesOf, withoutOverlaps, type Finding, type PersonalKind } from './finding.ts';
import { findPhones } from './phones.ts';
import { findSocialSecurityNumbers } from './social-security.ts';

// Every number that is looked for has this much; most answers do not.
const SEVERAL_DIGITS = /\d(?:[ ()./-]{0,3}\d){6}/;
const DIGIT_RUN = /\d(?:[ ()./-]{0,3}\d){6,400}/g;

/** The e-mail addresses and the phone, card, IBAN and social security numbers in `text`, in order. */
export function findPersonalData(text: string): Finding<PersonalKind>[] {
  const emails = findEmails(text);
  const plain = withPlainDigits(text);
  if (!SEVERAL_DIGITS.test(plain)) return emails;
  const numbers = [findIbans, findCards, findSocialSecurityNumbers, findPhones].flatMap<Finding<PersonalKind>>((find) =>
    find(plain),
  );
  return withoutOverlaps([...emails, ...numbers]);
}

/** Those of `findings` that occur in none of `sources`, however either is written. */
export function absentFrom(findings: Finding<PersonalKind>[], sources: string[]): Finding<PersonalKind>[] {
  const absent = new Set(findings.map(({ identity }) => identity));
  const numbers = findings.filter(({ kind }) => kind !== 'email' && kind !== 'iban');
  const lengths = new Set(numbers.map(({ identity }) => identity.length));
  const hasIban = findings.some(({ kind }) => kind === 'iban');
  for (const source of sources) {
    if (absent.size === 0) break;
    const plain = withPlainDigits(source);
    for (const { identity } of [...findEmails(source), ...(hasIban ? findIbans(plain) : [])]) absent.delete(identity);
    // People type their own number in any shape, so here the digits alone decide.
    for (const [run] of lengths.size > 0 ? matchesOf(DIGIT_RUN, plain) : []) {
      const digits = digitsOf(run);
      for (const length of lengths)
        for (let start = 0; start + length <= digits.length; start++)
          absent.delete(digits.slice(start, start + length));
    }
  }
  return findings.filter(({ identity }) => absent.has(identity));
}
