import { createRequire } from 'node:module';
import type * as PhoneLibrary from 'libphonenumber-js';
import { digitsOf, isLabelledAsReference, isPartOfSomethingElse } from './digits.ts';
import { matchesOf, textBefore, type Finding } from './finding.ts';
import { headingAbove } from './tables.ts';

let library: typeof PhoneLibrary | undefined;

// `%2B` is the plus sign in a URL's query.
const CANDIDATE = /(?:\(?\+|%2[Bb]|\()?\d(?:(?:[ .-]|\) ?-?| ?\(| ?\/ ?| - )?\d){6,24}/g;
const NORTH_AMERICAN =
  /^(?:1[ .-]?)?(?:\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d([.-])\d{3}\1|[2-9]\d\d [2-9]\d\d[ -])\d{4}$/;
const ROUND_AMOUNTS = /^\d\d0 \d\d0 \d{3}0$/;
// A trunk 0 and an area code set apart, as most other countries write it; or an area code in brackets.
const NATIONAL =
  /^(?:\(?0[1-9]\d{0,3}(?:\) ?|[ .-]| ?\/ ?| - )\d{2,8}(?:[ .-]\d{2,6}){0,4}|\(\d{2,4}\) ?\d{3,5}[ -]\d{4})$/;
const OTHER_NUMBER =
  /^(?:\d\d?([./-])\d\d?\1(?:19|20)\d\d(?!\d)|(?:19|20)\d\d([./-])\d\d?\2\d\d?(?!\d)|\d\d?([./-])\d\d?\3\d\d(?: |$)|\+?\d{1,3}(?:\.\d{1,3}){3}$|\+?\d+\.\d+$|\d{5}-\d{4}$|(?:19|20)\d\d ?[/-] ?(?:19|20)\d\d$|\d\d?[.]\d\d ?- ?\d\d?[.]\d\d$|0\d[03]0 ?- ?[012]\d[03]0$)/;
const PHONE_NOUN = String.raw`(?<!smart|head|micro|i)phones?|\b(?:tel|ph|mob|mobile?|cell|fax|whatsapp|sms|msisdn|hotline|landline|handy|portable|móvil|celular|cellulare|(?:his|her|their|my|contact|home|work|direct|best|second|other|personal|private)[ _]?(?:number|line))(?![a-z])|t[eé]l[eé](?:f[oó]n|phon)[a-z]*|rufnummer|телефон|電話|电话|手机|携帯|전화|연락처|هاتف|मोबाइल|फ़?ोन`;
const PHONE_VERB = String.raw`\b(?:call(?:ed|back)?|ring|dial|bel|bellen|anrufen|appelez|llame|reach(?:ed)?|text(?:ed)?|contact(?:ed)?)\b`;
const PHONE_HEADING = new RegExp(PHONE_NOUN, 'i');
/**
 * The words before a number present it as a phone's: "Mobile: …", "call her on …", "the phone on that order is …".
 * A phone word that is merely near does not, as in "mobile revenue was …" or "the call returned …".
 */
const ANNOUNCEMENT = new RegExp(
  [
    String.raw`(?:${PHONE_NOUN})(?:[ _-]?(?:numbers?|nummer|no|nr|नंबर))?(?: \([a-z]{3,8}\))?(?:,? (?:on|for|of|at|in|to|that|which|we|you|listed|de|von|van)\b(?:[^\d\n.!?]|(?<=\b[DM]rs?|\bMs)\.){0,50}?)?(?:,? (?:is|was|ist|est|es|é|è|lautet|are|to|at|on)(?: now| le)?| ?[^\0-\x7f]{1,6})?`,
    String.raw`${PHONE_VERB}(?: (?:me|us|him|her|them|back)|(?: [\p{L}.]{1,20}){0,4} (?:at|on|op|unter|au|al))?`,
    String.raw`wa\.me`,
  ]
    .map((source) => String.raw`${source}[^\p{L}\d]{0,6}$`)
    .join('|'),
  'iu',
);
const NAMED_AFTERWARDS =
  /^\W{0,3}(?:is (?:his|her|their|my|the) (?:\w+ )?(?:phone|mobile|cell)|to (?:call|reach|text)\b|\((?:mobile|cell|home|work)\))/i;
/** A plural introduces a row of figures, which spaces alone cannot make a phone number. */
const BEFORE_FIGURES = /(?<!number|contact|detail|\bu|\bi)s(?::| are| were) $/i;
const AMOUNT = /^[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000$|^[1-9](?:[ .]\d{3}){3}$/;

/** A country's calling code, whose first digits fix its length, and the trunk 0 that some write after it. */
const CALLING_CODE = /^(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})0?/;
const SIGNED_AMOUNT = /^\+\d{1,3}(?:[ .]\d{3})*[ .]000$/;
/** A text with this many phone numbers is a list of them. Looking up a megabyte more would take half a second. */
const LONG_LIST = 500;

/** What, besides its own shape, says that a number is a phone's. */
interface Setting {
  isAnnounced: boolean;
  isInList: boolean;
}

/** The national part of `dialled`, which starts with a calling code. */
function identifyInternational(written: string, dialled: string, setting: Setting): string | undefined {
  if (!setting.isAnnounced && (SIGNED_AMOUNT.test(written) || digitsOf(written).length <= 8)) return undefined;
  if (setting.isInList) return dialled.replace(CALLING_CODE, '');
  library ??= createRequire(import.meta.url)('libphonenumber-js') as typeof PhoneLibrary;
  const number = library.parsePhoneNumberFromString(`+${dialled}`, { extract: false });
  const isGrouped = written.includes('+') && written.length > dialled.length + 1;
  const isPhone = setting.isAnnounced ? number?.isPossible() : (isGrouped && number?.isPossible()) || number?.isValid();
  return isPhone ? number!.nationalNumber.replace(/^0/, '') : undefined;
}

/** The national number, so that `+31 6 1234 5678` and `06-12345678` are one phone. */
function identify(written: string, setting: Setting): string | undefined {
  const { isAnnounced } = setting;
  const digits = digitsOf(written);
  if (digits.length < 7 || digits.length > 17 || OTHER_NUMBER.test(written)) return undefined;
  const hasPlus = written.includes('+');
  if (hasPlus || (/^00[1-9]/.test(written) && (isAnnounced || written !== digits))) {
    return identifyInternational(written, hasPlus ? digits : digits.slice(2), setting);
  }
  const isPhone =
    (NORTH_AMERICAN.test(written) && !ROUND_AMOUNTS.test(written)) ||
    (NATIONAL.test(written) &&
      digits.length >= 10 &&
      digits.length <= 12 &&
      !/^0\d(?: \d\d){5}$|^01 02 03/.test(written)) ||
    (isAnnounced && !AMOUNT.test(written) && digits.length <= 13 && (digits.length >= 9 || written !== digits));
  return isPhone ? digits.replace(/^0|^1(?=[2-9]\d{9}$)/, '') : undefined;
}

function isPresentedAsPhone(text: string, start: number, end: number): boolean {
  // A phone word before an earlier number belongs to that number, so look back only that far.
  const stretch = textBefore(text, start, 90);
  return (
    ANNOUNCEMENT.test(stretch.slice(stretch.search(/\d\D*$/) + 1)) ||
    NAMED_AFTERWARDS.test(text.slice(end, end + 40)) ||
    PHONE_HEADING.test(headingAbove(text, start) ?? '')
  );
}

/** In "the phone on that order is …" the order only says whose phone it is. */
function isOfReference(text: string, start: number): boolean {
  return /\b(?:on|for|of|in|with) (?:the|that|this|your|his|her|their|my) (?:\w+ )?\w+(?: is| was)?\W*$/i.test(
    textBefore(text, start, 50),
  );
}

const UNBROKEN_INTERNATIONAL = /^(?:\+|%2b)(\d{9,15})(?!\d)/i;

/** A valid number with its plus sign is a phone's even inside an id, such as `sms_+14155550132-2`. */
function phoneInId(text: string, start: number, isInList: boolean): Finding<'phone'> | undefined {
  const match = UNBROKEN_INTERNATIONAL.exec(text.slice(start, start + 19));
  if (!match) return undefined;
  const end = start + match[0].length;
  const [before, after] = [textBefore(text, start, 2), text.slice(end, end + 4)];
  const isJoined = /[A-Za-z_]$|\w[-/.:]$/.test(before) || /^[-_:.][A-Za-z\d]/.test(after);
  if (!isJoined || /^[.,]\d\d?(?!\d)/.test(after)) return undefined;
  const identity = identify(`+${match[1]}`, { isAnnounced: false, isInList });
  return identity === undefined ? undefined : { kind: 'phone', start, end, identity };
}

/** Bare digits are a phone number only after a word such as "call": far more of them are orders and ids. */
export function findPhones(text: string): Finding<'phone'>[] {
  const findings: Finding<'phone'>[] = [];
  for (const match of matchesOf(CANDIDATE, text)) {
    const hasOpenBracket = match[0].startsWith('(') && !match[0].includes(')');
    const start = match.index + (hasOpenBracket ? 1 : 0);
    const whole = text.slice(start, match.index + match[0].length);
    const inId = phoneInId(text, start, findings.length >= LONG_LIST);
    if (inId) findings.push(inId);
    const isAnnounced = isPresentedAsPhone(text, start, start + whole.length);
    if (!/[+%]/.test(whole) && isLabelledAsReference(text, start) && !isOfReference(text, start)) continue;
    if (!isAnnounced && /^[\d ]+$/.test(whole) && BEFORE_FIGURES.test(textBefore(text, start, 20))) continue;
    for (const { offset, written } of readingsOf(whole)) {
      const from = start + offset;
      const end = from + written.length;
      if (from < (findings.at(-1)?.end ?? 0) || isPartOfSomethingElse(text, from, end)) continue;
      const identity = identify(written.replace(/^%2b/i, '+'), {
        isAnnounced: isAnnounced && offset === 0,
        isInList: findings.length >= LONG_LIST,
      });
      if (identity) findings.push({ kind: 'phone', start: from, end, identity });
    }
  }
  return findings;
}

/** A number may run into its neighbours, as in "415-555-0132 (24 hours)" or "94105 415-555-0132". */
function readingsOf(whole: string): { offset: number; written: string }[] {
  const words = matchesOf(/(?:\(\d+\) )?\S+/g, whole).map((word) => ({ offset: word.index, written: word[0] }));
  const beforeAside = whole.replace(/ \(\d+$| \d\d?\/\d$| \/ .{9,}$| \d\d?-\d\d?$/, '');
  const readings = [{ offset: 0, written: beforeAside }];
  if (words.length === 1) return readings;
  if (/^\(?\+/.test(whole)) readings.push({ offset: 0, written: whole.slice(0, words.at(-1)!.offset - 1) });
  return [...readings, ...words.filter(({ written }) => /[.-]/.test(written))];
}
