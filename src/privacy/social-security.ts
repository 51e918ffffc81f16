import { digitsOf, isLabelledAsReference, isPartOfSomethingElse } from './digits.ts';
import { matchesOf, textBefore, type Finding } from './finding.ts';
import { headingAbove } from './tables.ts';

// No number is issued with a part of all zeros, or with 666 or a 9 at its start.
const CANDIDATE = /(?<!\d)(?!000|666|9)\d{3}([ -]?)(?!00)\d\d\1(?!0000)\d{4}(?!\d)/g;
const NAME = /(?<![a-z])(?:ssns?(?![a-z])|ss ?#|social[ _-]?security|seguro social)/i;

function isNamed(text: string, start: number, end: number): boolean {
  return (
    NAME.test(textBefore(text, start, 60).replace(/^.*(?:\d{4}|\n\n)/s, '')) ||
    /^\W{0,3}(?:(?:is|as) (?:his|her|their|the) )?(?:ssn|social security)\b(?!\W{0,3}\d)/i.test(
      text.slice(end, end + 40),
    ) ||
    NAME.test(headingAbove(text, start) ?? '')
  );
}

/** Also where the label stands further off, as in "the lot number on the jars is …". */
function isReference(text: string, start: number): boolean {
  const aside = / (?:on|of|for|in) [a-z ]{1,40} is $/.exec(textBefore(text, start, 50))?.[0] ?? '';
  return isLabelledAsReference(text, start - aside.length);
}

/** US social security numbers. They have no checksum, so one without its hyphens counts only where it is named. */
export function findSocialSecurityNumbers(text: string): Finding<'ssn'>[] {
  return matchesOf(CANDIDATE, text).flatMap(({ 0: written, 1: separator, index: start }): Finding<'ssn'>[] => {
    const end = start + written.length;
    const isPlain = separator === '-' && !isReference(text, start);
    const isAlone = text[start - 1] === '#' || !isPartOfSomethingElse(text, start, end);
    const isNumber = isAlone && ((isPlain && text[start - 1] !== '#') || isNamed(text, start, end));
    return isNumber ? [{ kind: 'ssn', start, end, identity: digitsOf(written) }] : [];
  });
}
