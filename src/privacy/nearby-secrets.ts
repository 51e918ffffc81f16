// Finds secrets that the text does not name directly, but that have a telling shape in a text about getting access.
import { matchesOf, textBefore, type Finding, type SecretKind } from './finding.ts';
import { looksGenerated, looksLikePassword } from './secret-values.ts';

type Secret = Finding<SecretKind>;

const ABOUT_ACCESS =
  /passw|user ?name|credenti?al|credencial|\b(?:log|sign)(?:ged|ed|s)?[ -]?(?:in|on)|\b(?:un)?lock|decrypt|kennwort|contraseña|mot de passe|senha|wachtwoord|lösenord|[şŞ]ifre|mật khẩu|salasana|parola|heslo|hasło|парол|パスワード|密[码碼]|비밀번호|कूटशब्द|पासवर्ड|كلمة (?:المرور|السر)/i;
/** A whole word with a symbol inside it. A symbol at its end counts unless it could end the sentence. */
const WORD_WITH_SYMBOL =
  /(?<![\w!#$%&*+./:=?@^~\\-])[A-Za-z\d][\w-]{0,30}(?:[!#$&@^][\w!#$&@^-]{0,30}[A-Za-z\d][!#$&@^]?|[!#$&@^](?=[.,"'`)]| [a-z]))(?![\w%/=(]|\.\w)/g;
/** `Ticket#4471` and `React@18`. */
const NUMBERED_NAME = /^[A-Za-z]+[#@][A-Z]?\d+$/;
const AN_EXAMPLE =
  /\b(?:examples?|e\.g\.|like|such as|instance|avoid|weak|common|never|instead of|than|beispiel|z\. ?b\.|ejemplo|exemple)(?![a-z])/i;

function strongPasswords(text: string): Secret[] {
  if (!/[!#$&@^]/.test(text) || !ABOUT_ACCESS.test(text)) return [];
  return matchesOf(WORD_WITH_SYMBOL, text).flatMap(({ 0: value, index: start }): Secret[] => {
    const end = start + value.length;
    const isMixed = value.length >= 8 && /[A-Z]/.test(value) && /[a-z]/.test(value) && /\d/.test(value);
    if (!isMixed || NUMBERED_NAME.test(value) || !looksLikePassword(value)) return [];
    const around = textBefore(text, start, 120) + text.slice(end, end + 60);
    return ABOUT_ACCESS.test(around) && !AN_EXAMPLE.test(around)
      ? [{ kind: 'password', start, end, identity: value }]
      : [];
  });
}

const RECOVERY = /(?:recovery|seed|backup|mnemonic|app(?:[ -]specific)?) (?:phrase|words|codes?|password)|mnemonic/gi;
/** A wallet's twelve words or more, and the four groups of four letters that Google and Apple give as an app password. */
const WORD_LIST =
  /(?<![a-z] )\b[a-z]{3,8}(?: [a-z]{3,8}){11,23}\b|(?<=\b(?:is|are|reads) )[a-z]{3,8}(?: [a-z]{3,8}){11,23}\b/;
const LETTER_GROUPS = /\b[a-z]{4}([ -])[a-z]{4}\1[a-z]{4}\1[a-z]{4}\b/;
const PROSE = /\b(?:the|and|you|your|for|with|that|this|are|from|not|abandon abandon|word)\b|(.)\1{3}|abcd/;
const CODE = /(?<![\w-])[A-Za-z\d]{4,12}(?:-[A-Za-z\d]{4,6}){0,3}(?![\w-])/g;

function recoverySecrets(text: string): Secret[] {
  return matchesOf(RECOVERY, text).flatMap(({ 0: name, index }): Secret[] => {
    const from = index + name.length;
    const after = text.slice(from, from + 300).split(/[.!?]\s/)[0]!;
    const secretOf = ({ 0: value, index: at }: RegExpExecArray): Secret => {
      return { kind: 'password', start: from + at, end: from + at + value.length, identity: value };
    };
    if (AN_EXAMPLE.test(after.slice(0, 40))) return [];
    if (/codes?$/i.test(name)) {
      const isCode = (value: string): boolean =>
        value.length >= 8 &&
        /\d/.test(value) &&
        !/1234|(.)\1{3}/.test(value) &&
        (!/[a-z]{5}/.test(value) || looksGenerated(value));
      const isListed = /^(?:[^\d\n]{0,40}(?::| is| are))?\W{1,12}(?:1\W+)?[A-Za-z\d]{0,11}\d/.test(after);
      return isListed
        ? matchesOf(CODE, after)
            .filter(([value]) => isCode(value))
            .map(secretOf)
        : [];
    }
    const isPassword = /password$/i.test(name);
    const list = (isPassword ? LETTER_GROUPS : WORD_LIST).exec(after);
    // Four real words have a vowel in each.
    const isRandom = list && (!isPassword || /\b[^aeiouy -]{4}\b/.test(list[0]));
    return isRandom && list.index < 60 && !PROSE.test(list[0]) ? [secretOf(list)] : [];
  });
}

export function findNearbySecrets(text: string): Secret[] {
  return [...strongPasswords(text), ...recoverySecrets(text)];
}
