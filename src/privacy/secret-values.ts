// Tells a real key or password from the placeholders, variables and ordinary words that stand where one could.

const PLACEHOLDER =
  /example|placeholder|redacted|change_?-?(?:me|it)|(?:^|[\W_])(?:your|my|insert|replace|dummy|sample|fake)[_-]|your_?(?:api|key|token|secret|pass|strong)|[_-]here$|x{5}|\*{3}|\.{3}|[…•]/i;
const STAND_IN =
  /^(?:my|db|the|some|new|old|user|strong|secure|super)?[_-]?(?:p[a@]ss(?:w[o0]rd)?|pwd?|secret|token|user(?:name)?|postgres|root|admin|guest|test)[12]?$/i;
// A variable, a call, a slot, a type or a path, where code or documentation would have the value.
const REFERENCE =
  /^[%<{[(]|^\$(?:[{(]|[A-Z_\d]+$|[A-Za-z_:]+$)|^[A-Za-z_]\w*(?:(?:\.|::|->)[A-Za-z_]\w*)*[([<](?![^)\]]*[)\]]\w)|^[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$|^(?:https?:|arn:|[A-Z]:\\|[.~]{0,2}\/[\w.-]+\/)/;
/** What prose goes on with after "the password is": lengths, dates, algorithms, products, shortcuts and addresses. */
const TECHNICAL_WORD = new RegExp(
  [
    /^\d+(?:[-+]|[a-z]+$)/,
    /^[a-z]+\d?(?:[_-][a-z]+\d?|[_-]\d)+$|^(?:scram|hmac)-|^@[a-z]+$|^U\+[\dA-F]+$|\.\*/,
    /^[A-Z][A-Za-z]*\d*(?:-[A-Z\d]+)*-[a-z]{4,}$|^[A-Z]+\d*(?:-[A-Z\d]+)+$/,
    /^(?:[Ss]ha|SHA|AES|aes|[Aa]rgon|PBKDF|pbkdf|[Bb]ase|[bs]crypt|UTF|utf|WPA|OAuth|oauth|FIDO|RSA)-?\d\w{0,3}$/,
    /^(?:1Password|(?:Office|Microsoft|Windows)\d+)$|^(?:Ctrl|Cmd|Alt|Win)\+/,
    /^[\w.+-]+@[\w-]+\.[a-z.]{2,}$|^[\w-]+(?:\.[\w-]+)*\.[a-z]{2,4}(?:\/|$)/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

export function isReference(value: string): boolean {
  return REFERENCE.test(value);
}

/** Random keys change between letters and digits, or between cases, far more often than names and words do. */
export function looksGenerated(value: string): boolean {
  const sample = value.slice(0, 200);
  if (PLACEHOLDER.test(sample) || new Set(sample).size < 8) return false;
  if (/^[a-z][a-z\d]*(?:[A-Z][a-z]{3,}\d?){3,}$/.test(sample)) return false;
  const pieces = sample.split(/[^A-Za-z\d]+/);
  if (pieces.length > 1 && pieces.every((piece) => /^(?:[A-Za-z]?[a-z]{0,15}|[A-Z]{1,15})\d{0,4}$/.test(piece)))
    return false;
  return /\d/.test(sample) || /^[A-Z]+$/.test(sample) || (sample.match(/[A-Z][a-z]?(?![a-z])/g) ?? []).length >= 4;
}

/** For a place that can hold nothing but a password, such as a URL's login. There even a plain word is one. */
export function isRealPassword(value: string): boolean {
  return !PLACEHOLDER.test(value) && !STAND_IN.test(value) && !isReference(value) && !/^[A-Z_]+$|^(.)\1*$/.test(value);
}

/** For a place where an ordinary word could stand too. A password then has to mix letters with digits or symbols. */
export function looksLikePassword(value: string): boolean {
  const isMixed = value.length >= 6 && /[A-Za-z]/.test(value) && /\d|[!@#$%^&*]./.test(value);
  return isMixed && isRealPassword(value) && !TECHNICAL_WORD.test(value);
}
