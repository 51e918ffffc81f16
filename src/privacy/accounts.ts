import { digitsOf, isLabelledAsReference, isPartOfSomethingElse } from './digits.ts';
import { matchesOf, textBefore, type Finding } from './finding.ts';

const CARD = /(?<!\d)[2-6]\d{3}(?:\d{10,15}|([ .-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\d)/g;
// Visa; Mastercard and Mir; American Express; Diners; JCB; Discover, UnionPay and RuPay.
const ISSUED = /^(?:4\d{15}(?:\d{3})?|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}|6[02-7]\d{14,17})$/;

/** In a record, any mark may join a card's number to its neighbours. */
const EXPIRY = /^[,;:|/-] ?(?:0[1-9]|1[0-2])[,;:|/-](?:20)?[23]\d/;

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const digit = Number(digits[digits.length - 1 - place]);
    sum += place % 2 === 0 ? digit : ((digit * 2) % 10) + Math.floor(digit / 5);
  }
  return sum % 10 === 0;
}

export function findCards(text: string): Finding<'card'>[] {
  return matchesOf(CARD, text).flatMap((match): Finding<'card'>[] => {
    const start = match.index;
    const end = start + match[0].length;
    const identity = digitsOf(match[0]);
    if (!ISSUED.test(identity) || !passesLuhn(identity)) return [];
    if (isPartOfSomethingElse(text, start, end) && !EXPIRY.test(text.slice(end, end + 10))) return [];
    // One number in ten passes the checksum by chance, so check the text around it too.
    const before = textBefore(text, start, 60);
    const isInLongerSeries =
      match[1] === ' ' && (/\b\d{4} $/.test(before) || /^ \d{4}\b/.test(text.slice(end, end + 6)));
    const isOther = isInLongerSeries || isLabelledAsReference(text, start);
    return isOther && !/(?:card|visa|amex|payment method|kaart|karte|carte|tarjeta)[^.\d]*$/i.test(before)
      ? []
      : [{ kind: 'card', start, end, identity }];
  });
}

const COUNTRIES_BY_IBAN_LENGTH = {
  15: 'NO',
  16: 'BE',
  18: 'DK FI FK FO GL NL SD',
  19: 'MK SI',
  20: 'AT BA EE KZ LT LU MN XK',
  21: 'CH HR LI LV',
  22: 'BG BH CR DE GB GE IE ME RS VA',
  23: 'AE GI IL IQ OM SO TL',
  24: 'AD CZ ES MD PK RO SA SE SK TN VG',
  25: 'LY PT ST',
  26: 'IS TR',
  27: 'BI DJ FR GR IT MC MR SM',
  28: 'AL AZ BY CY DO GT HN HU LB NI PL SV',
  29: 'BR EG PS QA UA',
  30: 'JO KW MU YE',
  31: 'MT SC',
  32: 'LC',
  33: 'RU',
};
const IBAN_LENGTHS = new Map(
  Object.entries(COUNTRIES_BY_IBAN_LENGTH).flatMap(([length, countries]) =>
    countries.split(' ').map((country) => [country, Number(length)]),
  ),
);
const IBAN_START = /(?<![A-Za-z\d](?<!\\[nrt]))[A-Za-z]{2}\d\d(?=((?:[ -]?[A-Za-z\d]){11,30}))/g;

function passesMod97(iban: string): boolean {
  let remainder = 0;
  for (const character of iban.slice(4) + iban.slice(0, 4)) {
    const value = Number.parseInt(character, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder === 1;
}

export function findIbans(text: string): Finding<'iban'>[] {
  return matchesOf(IBAN_START, text).flatMap((match): Finding<'iban'>[] => {
    const length = IBAN_LENGTHS.get(match[0].slice(0, 2).toUpperCase());
    if (length === undefined) return [];
    // The country fixes the length, which tells the number from the words after it.
    const written = match[0] + match[1]!;
    let identity = '';
    let used = 0;
    for (; used < written.length && identity.length < length; used++)
      if (!' -'.includes(written[used]!)) identity += written[used]!.toUpperCase();
    const end = match.index + used;
    const isWhole = identity.length === length && !/^-?[A-Za-z\d]/.test(text.slice(end, end + 2));
    return isWhole && passesMod97(identity) ? [{ kind: 'iban', start: match.index, end, identity }] : [];
  });
}
