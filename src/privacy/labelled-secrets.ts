// Finds the secrets that have no shape of their own, by the word that names them: `DB_PASS=…`, `"token": {"value": …}`
// or "the password for the admin account is …". Only a bounded stretch around each such word is read.
import { matchesOf, textBefore, type Finding, type SecretKind } from './finding.ts';
import { isRealPassword, isReference, looksGenerated, looksLikePassword } from './secret-values.ts';

const LABEL =
  /pass(?:w(?:or)?d|wort|phrase|code)?|pwd?|pin|kennwort|wachtwoord|mot de passe|contraseña|senha|hasło|lösenord(?:et)?|[şŞ]ifre(?:si|niz)?|salasana|adgangskode|passord(?:et)?|heslo|kata sandi|mật khẩu|пароль|パスワード|密[码碼]|비밀번호|key|chiave|chave|clave|clé|schlüssel|sleutel|ключ|密钥|キー|seed(?<=(?:authenticator|otp|2fa|mfa|wallet) seed)|secret|token|jeton|auth|credentials?|credenciales|login|sig|sess(?:ion)?_?id|sid/gi;
const KEY_LABEL = /^(?:key|secret|token|auth|credential|sig|sess|sid)/;
const OTHER_WORDS_FOR_KEY = /^(?:key|chiave|chave|clave|clé|schlüssel|sleutel|ключ|密钥|キー|seed)$/;
/** A wireless network's key is chosen by a person, as a password is. */
const OF_A_NETWORK = /\b(?:wpa\d?|wep|wi-?fi|wlan|network|pre-shared)(?: security)?[ -]$/i;
/** These are also pieces of other words, as in "bypass" and "monkey". */
const SHORT_LABEL = /^(?:pass|pw|pin|key|auth|sig|sid)$/;
const GLUED_PREFIX = /(?:api|access|secret|db|app|auth|\\[nrt])$/i;
const NAME_SUFFIX = /^(?:[_-]?(?:base|value|plain|string|prod|dev|live|\d)(?![a-z]))?/i;
const HARMLESS_KIND =
  /(?:page|next|continuation|cursor|sync|csrf|xsrf|idempotency|cancellation|public|öffentliche[rn]?|publieke|公開|pub|publishable|site|cache|partition|row|sort|foreign|object|s3|blob|routing|dedup\w{0,9}|lookup|issue|project|host|boarding|render|day|first|second)[ _-]?$/i;
/** Words between a label and a value that make the value something else: "the key's fingerprint is …". */
const OTHER_SUBJECT =
  /\b(?:id|ids|name[ds]?|called|file|path|hash(?:ed)?|checksum|fingerprint|thumbprint|digest|commit|contract|address|version|manager|policy|hint|like|such as|request|order|ticket|user ?name|p[uú]bb?li(?:ca|que)|prim[aá]ria|primaire|pix)\b/i;

const QUOTES = String.raw`[\\"'*\`]{0,4}`;
/** From the label to its value: a sign, the end of an XML tag, a call's bracket, or a `value` field beside or inside it. */
const ASSIGNMENT = new RegExp(
  String.raw`^${QUOTES}(?:(?:\s{0,3}:\s{0,20}\{[^{}]{0,80}?|[,:]?\s{0,20})${QUOTES}(?:value|default|current|new|plain|text)${QUOTES} ?[:=]| {0,12}(?:=>|:=|[:=：>(|]))[ \t]{0,12}(?<quote>${QUOTES})`,
);
/** It ends where the next field or parameter starts. */
const BARE_VALUE = /^(?:[^\s"'`;,\\<&]|&(?!\w{1,30}=)){3,1000}/;
const QUOTED_VALUE = /^[^\n"'`\\]{3,1000}(?=["'`\\])/;
const WORD = /[\w!#$%&+./:=?@^~-][\w!#$%&*+./:=?@^~-]{3,}/g;
/** What stands right before a password in a sentence. */
const LEAD_IN =
  /(?:^(?:["'`]?,|['’]s)?|\b(?:(?:is|was) (?:[a-z]{2,10}ly|still|just)|out as|adalah|is|was|to|now|be|use|try|remains|reads|ist|lautet|est|es|är|er|jest|je|là|same)|[:：=/—–→éèはが是为는은]| -)[\s"'`*“„「(]{0,12}$/i;
const NAMED_AFTERWARDS =
  /(?<value>[^\s"'`*]{6,200})["'`*]{0,3} (?:is|as|for|into|in) (?:the|your|its|their|an?) (?:[\w-]{1,20} ){0,2}$/;
const KEY_SHAPE = /^(?:base64:)?[\w+/~%.-]{15,}[\w+/]={0,2}$/;
/** Words that a form, a schema or a setting has under the name `password`. */
const NOT_A_VALUE =
  /pass|\b(?:enter|your|is|must|not|too|the|required|optional|invalid|incorrect|hidden|string|str|text|true|false|null|none|nil|undefined|yes|no)\b|^[a-z]+(?:[_-][a-z]+)+$/i;

type Secret = Finding<SecretKind>;

interface Label {
  word: string;
  start: number;
  end: number;
  /** The text that leads up to it, and the text that follows it. */
  before: string;
  after: string;
}

function withoutPunctuation(value: string): string {
  return value.replace(/[.*):?\]}]{1,4}$/, '');
}

function isKey(value: string): boolean {
  const isPublic = /^(?:pk_|0x[\da-f]{40}$|SHA\d)|\.[a-z]{2,4}$/i.test(value);
  return KEY_SHAPE.test(value) && looksGenerated(value) && !isReference(value) && !isPublic;
}

/** The kind of secret that `value` is, if any, going by its label and its own looks. */
function kindOf({ word, before }: Label, value: string): SecretKind | undefined {
  if (KEY_LABEL.test(word) && isKey(value)) return /key|secret/.test(word) ? 'api_key' : 'token';
  if (/^(?:key|token|sig|sess|sid)/.test(word)) return undefined;
  // "Secret" is also an ordinary word, as in "the secret to this recipe".
  if (word === 'secret' && /(?<!client|shared|app|jwt|webhook) $/i.test(before)) return undefined;
  if (word === 'pin') return /^\d{4,8}$/.test(value) && !/^(?:0000|1234)/.test(value) ? 'password' : undefined;
  const isDigits = /^\d{6,12}$/.test(value) && /^pass./.test(word) && !/^12345|^(.)\1*$/.test(value);
  const isAdvice = /\b(?:avoid|weak|common|never use|not use)\b[^.]*$/i.test(before);
  return (isDigits || looksLikePassword(value)) && !isAdvice ? 'password' : undefined;
}

function changesSubject(word: string, between: string): boolean {
  // "The password to the file is …" still speaks of the password.
  const saysWhose = !KEY_LABEL.test(word) && /^ (?:for|to|of|on) /.test(between);
  return /[.!?]\s/.test(between) || (!saysWhose && OTHER_SUBJECT.test(between));
}

function secretAt(kind: SecretKind | undefined, start: number, value: string): Secret | undefined {
  return kind && { kind, start, end: start + value.length, identity: value };
}

function assigned(label: Label): Secret | undefined {
  const { word, before, after } = label;
  const link = ASSIGNMENT.exec(after);
  if (!link || /''|""/.test(link.groups!.quote!)) return undefined;
  const rest = after.slice(link[0].length);
  const quoted = /["'`]/.test(link.groups!.quote!) ? QUOTED_VALUE.exec(rest)?.[0] : undefined;
  const value = quoted ?? withoutPunctuation(BARE_VALUE.exec(rest)?.[0] ?? '');
  if (value === '' || (link[0].includes('(') && !quoted)) return undefined;
  const start = label.end + link[0].length;
  const kind = kindOf(label, /\s/.test(value) ? '' : value);
  const isPassword = !KEY_LABEL.test(word) && word !== 'pin' && word !== 'login';
  const isField = /\w=[^\s;][^\n;]*; ?[A-Za-z]*$/.test(before) || /^;[A-Za-z ]+=/.test(rest.slice(value.length));
  if (link[0] === '=' && isField && (kind || (isPassword && isRealPassword(value))))
    return secretAt('connection_string', start, value);
  // In quotes or in an environment file, plain words cannot be a variable or the rest of a sentence.
  const isLiteral = quoted !== undefined || (link[0] === '=' && /[A-Z_]$/.test(before));
  const isPlain = isPassword && isLiteral && value.length >= 6 && isRealPassword(value) && !NOT_A_VALUE.test(value);
  return secretAt(kind ?? (isPlain ? 'password' : undefined), start, value);
}

/** "The password for the admin account is …", "credentials: admin / …", or a quoted phrase after "is". */
function stated(label: Label): Secret | undefined {
  const { word, end, before } = label;
  const after = label.after.slice(0, 300);
  if (/^[_=(@-]/.test(after) || /^(?:auth|sig|sid)$/.test(word)) return undefined;
  for (const { 0: written, index } of matchesOf(WORD, after)) {
    // The password is the second half of `root:…`.
    const skipped = /^(?:login|cred)/.test(word) ? (/^\w+[:/](?!\/)/.exec(written)?.[0].length ?? 0) : 0;
    const between = after.slice(0, index + skipped);
    if (between.length > 70 || changesSubject(word, between)) break;
    const value = withoutPunctuation(written.slice(skipped));
    const kind = after[index + written.length] === '(' ? undefined : kindOf(label, value);
    if (!kind) continue;
    if (kind !== 'password') return secretAt(kind, end + between.length, value);
    if (word === 'pass' && !/\b(?:user|login|admin|root)/i.test(before)) break;
    if (/^(?:login|cred)/.test(word) ? !/\w ?[:/] ?$/.test(between) : !LEAD_IN.test(between)) continue;
    // In India a postal code is called a PIN code.
    if (/^ code of/i.test(between)) break;
    return secretAt(kind, end + between.length, value);
  }
  const phrase = /^pass./.test(word) && /^([^.\n"`]{0,40} is:? ["`“])([^\n"`”]{6,60})["`”]/.exec(after);
  const isPhrase =
    phrase && !changesSubject(word, phrase[1]!) && isRealPassword(phrase[2]!) && !NOT_A_VALUE.test(phrase[2]!);
  return isPhrase ? secretAt('password', end + phrase[1]!.length, phrase[2]!) : undefined;
}

/** "Use … as the password". */
function namedAfterwards(label: Label, text: string): Secret | undefined {
  if (!/ (?:the|your|its|their|an?) (?:[\w-]+ ){0,2}$/.test(label.before)) return undefined;
  const before = textBefore(text, label.start, 160);
  const match = NAMED_AFTERWARDS.exec(before);
  if (!match || /^(?:login|auth|pass|pin)$/.test(label.word) || /^ (?:manager|reset|id|name)/i.test(label.after))
    return undefined;
  const value = match.groups!.value!;
  return secretAt(kindOf(label, value), label.start - before.length + match.index, value);
}

/** The cells below a label that heads a column of a Markdown or CSV table. */
function inColumn(label: Label, text: string): Secret[] {
  if (!/^ *(?:[|,\t][^\n]*)?\r?\n/.test(label.after)) return [];
  const heading = label.before.slice(label.before.lastIndexOf('\n') + 1);
  const separator = /([|,\t]) ?(?:\w+[ _])?$/.exec(heading)?.[1];
  if (!separator) return [];
  const column = heading.split(separator).length - 1;
  const secrets: Secret[] = [];
  for (let start = text.indexOf('\n', label.end) + 1; start > 0; start = text.indexOf('\n', start) + 1) {
    const cells = /^.*/.exec(text.slice(start, start + 1000))![0].split(separator);
    const value = cells[column]?.replaceAll(/^[ `"]+|[ `"]$/g, '').trimEnd();
    // The next heading reads the rows below it, so no row is read twice.
    if (value === undefined || value.toLowerCase().includes(label.word)) break;
    const offset = cells.slice(0, column).join(separator).length + 1 + cells[column]!.indexOf(value);
    const secret = secretAt(kindOf(label, /\s/.test(value) ? '' : value), start + offset, value);
    if (secret) secrets.push(secret);
  }
  return secrets;
}

/** The English label that `written` amounts to. */
function meaningOf(written: string, before: string): string {
  if (written === 'jeton') return 'token';
  if (!OTHER_WORDS_FOR_KEY.test(written)) return written;
  return OF_A_NETWORK.test(before) ? 'password' : 'key';
}

function labelAt(text: string, { 0: written, index: start }: RegExpExecArray): Label | undefined {
  const next = text.slice(start + written.length, start + written.length + 8);
  const suffix = NAME_SUFFIX.exec(next)![0];
  if (/^[A-Za-z]/.test(next.slice(suffix.length))) return undefined;
  const before = textBefore(text, start, 80);
  const word = meaningOf(written.toLowerCase(), before);
  const startsWord = !/[A-Za-z]$/.test(before) || (/[a-z]$/.test(before) && /^[A-Z]/.test(written));
  if (SHORT_LABEL.test(word) && !startsWord && !GLUED_PREFIX.test(before)) return undefined;
  // In an address, such as `https://host/password/reset` or an ARN, the word only names a place.
  const isInAddress = /\barn:\S*$/.test(before) || (next.startsWith('/') && /:\/\/\S*\/$/.test(before));
  if (isInAddress || HARMLESS_KIND.test(before.slice(-16))) return undefined;
  const end = start + written.length + suffix.length;
  return { word, start, end, before, after: text.slice(end, end + 1200) };
}

export function findLabelledSecrets(text: string): Secret[] {
  return matchesOf(LABEL, text).flatMap((match) => {
    const label = labelAt(text, match);
    if (!label) return [];
    const column = inColumn(label, text);
    return column.length > 0 ? column : (assigned(label) ?? stated(label) ?? namedAfterwards(label, text) ?? []);
  });
}
