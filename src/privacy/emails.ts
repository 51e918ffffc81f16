import { matchesOf, textBefore, type Finding } from './finding.ts';

// Scripts written without spaces are left out, or an address would swallow the sentence around it.
const LOCAL_CHARACTER = /[\w.%+'\-\u00c0-\u024f\u0370-\u052f]/;
const DOMAIN =
  /(?:[a-z\d\u00c0-\u024f\u0370-\u052f-]{1,63}(?:\.| ?[[( ]dot[\]) ] ?)){1,8}(?:[a-z]{2,24}|рф)(?![a-z\d])/iy;
const FILE_NAME = /\.(?:png|jpe?g|gif|svg|webp|avif|css|m?js|ts|json|ya?ml|service|timer|socket)$/;
const PLACEHOLDER =
  /^(?:you|your[\w.-]*|name|user(?:name)?|e?mail|someone|example|first(?:name)?[._]?last(?:name)?)@(?:example|(?:your-?)?(?:domain|company))\.|^git@/;
// What precedes the @ of a URL is a login.
const URL_LOGIN = /:\/\/[^\s/?"',]*$/;
// Text before something that only looks like an address: an `ssh` login, a handle, a Kerberos principal or a message
// id.
const OTHER_USE =
  /(?:\b(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id)(?: (?=-|\S*[\d./~=])\S+){0,8} |(?:^|\s)@|\b[A-Z]+\/|Message-I[Dd]: <)$/;
// In a URL's query the @ is escaped, and so is whatever sets the address apart from the text before it.
// An escaped letter or apostrophe may be part of the name.
const AT_SIGN = /@|%40| ?[[(]at[\])] ?| at (?=[a-z]{2,30} dot [a-z])/g;
const UP_TO_ESCAPED_SEPARATOR = /^(?:.*%(?!2[7bde]|5f)[0-7][\da-f])?(?:%27)*/i;

/** Common endings of mail domains. An address with any other ending counts only outside code. */
const COMMON_ENDING = /\.(?:[a-zрф]{2}|com|org|net|edu|gov|mil|int|info|biz|app|dev|xyz|email|cloud|tech|online|shop)$/;

/** In Python, `x@self.weight` and `q@k.transpose(0, 1)` are matrix products. */
function isProduct(address: string, before: string, next: string | undefined): boolean {
  if (next === '(' || next === '[' || /@(?:self|np|torch|tf|jnp)\./.test(address)) return true;
  // An attribute's name may go on after an underscore, but so may an id that starts with an address.
  if (next === '_') return !/\.(?:com|org|net|edu|gov)$/.test(address);
  return (
    !COMMON_ENDING.test(address) && (/^\w{1,2}@|@\w{1,2}\./.test(address) || /(?: [=+*]|return|\w\() ?$/.test(before))
  );
}

/** Works outwards from each @, so text without one costs next to nothing. */
export function findEmails(text: string): Finding<'email'>[] {
  if (!['@', '%40', 'at]', 'at)', ' dot '].some((sign) => text.includes(sign))) return [];
  const findings: Finding<'email'>[] = [];
  for (const { 0: sign, index: at } of matchesOf(AT_SIGN, text)) {
    DOMAIN.lastIndex = at + sign.length;
    if (!DOMAIN.test(text)) continue;
    const end = DOMAIN.lastIndex;
    let start = at;
    while (start > 0 && at - start < 64 && LOCAL_CHARACTER.test(text[start - 1]!)) start--;
    if (text[start - 1] === '\\' && 'nrt'.includes(text[start]!)) start++;
    if (sign === '%40') start += UP_TO_ESCAPED_SEPARATOR.exec(text.slice(start, at))?.[0].length ?? 0;
    while (start < at && ".'_-+%".includes(text[start]!)) start++;
    const identity = text
      .slice(start, end)
      .toLowerCase()
      .replace(sign, '@')
      .replaceAll(/ ?[[( ]dot[\]) ] ?/g, '.')
      .replaceAll('%2b', '+');
    if (start === at || FILE_NAME.test(identity) || PLACEHOLDER.test(identity)) continue;
    const before = textBefore(text, start, 80);
    if (OTHER_USE.test(before) || isProduct(identity, before, text[end])) continue;
    if (!URL_LOGIN.test(textBefore(text, at, 120))) findings.push({ kind: 'email', start, end, identity });
  }
  return findings;
}
