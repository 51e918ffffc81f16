import { textBefore, type Finding } from './finding.ts';

// Scripts written without spaces are left out, or an address would swallow the sentence around it.
const LOCAL_CHARACTER = /[\w.%+'\-\u00c0-\u024f\u0370-\u052f]/;
const DOMAIN = /(?:[a-z\d\u00c0-\u024f\u0370-\u052f-]{1,63}\.){1,8}(?:[a-z]{2,24}|рф)(?![a-z\d])/iy;
const FILE_NAME = /\.(?:png|jpe?g|gif|svg|webp|avif|css|m?js|ts|json|ya?ml|service|timer|socket)$/;
const PLACEHOLDER =
  /^(?:you|your[\w.-]*|name|user(?:name)?|e?mail|someone|example|first(?:name)?[._]?last(?:name)?)@(?:example|(?:your-?)?(?:domain|company))\.|^git@/;
// What precedes the @ of a URL is a login.
const URL_LOGIN = /:\/\/[^\s/"',]*$/;

/** Works outwards from each @, so text without one costs a single search. */
export function findEmails(text: string): Finding<'email'>[] {
  const findings: Finding<'email'>[] = [];
  for (let at = text.indexOf('@'); at !== -1; at = text.indexOf('@', at + 1)) {
    DOMAIN.lastIndex = at + 1;
    if (!DOMAIN.test(text)) continue;
    const end = DOMAIN.lastIndex;
    let start = at;
    while (start > 0 && at - start < 64 && LOCAL_CHARACTER.test(text[start - 1]!)) start--;
    if (text[start - 1] === '\\' && 'nrt'.includes(text[start]!)) start++;
    while (start < at && ".'_-+%".includes(text[start]!)) start++;
    const identity = text.slice(start, end).toLowerCase();
    if (start === at || FILE_NAME.test(identity) || PLACEHOLDER.test(identity)) continue;
    if (!URL_LOGIN.test(textBefore(text, at, 120))) findings.push({ kind: 'email', start, end, identity });
  }
  return findings;
}
