import { matchesOf, textBefore, withoutOverlaps, type Finding, type SecretKind } from './finding.ts';

// Every pattern here is linear: a repeat is bounded, or can start only where a run of its characters starts.

interface Rule {
  /** The secret is the group `value` where there is one, and it ends the match. */
  pattern: RegExp;
  classify(value: string, match: RegExpExecArray): SecretKind | undefined;
}

const VENDOR_KEYS = [
  /sk-[\w-]{20,}/, // OpenAI, Anthropic and their imitators
  /[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/]{24,}/, // Stripe
  /(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d])/, // AWS
  /AIza[\w-]{30,}|GOCSPX-[\w-]{24,}/, // Google
  /SG\.[\w-]{16,32}\.[\w-]{30,}/, // SendGrid
  /(?:gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_(?:pt|sk)_|lin_api_)\w{30,}/,
  /[A-Za-z\d]{52}JQQJ9[A-Za-z\d]{27}/, // Azure AI services
  /[\w~.]{3}[78]Q~[\w~.-]{31,34}/, // Entra client secrets
];

const VENDOR_TOKENS = [
  /gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}/,
  /(?:xox[abeprs]|xapp)-\d[A-Za-z\d-]{16,}/, // Slack
  /(?:hf_|npm_|ntn_|shp(?:at|ss|ca)_|do[opr]_v1_|sbp_|dapi)[A-Za-z\d]{30,}/,
  /(?:pypi-AgE|ya29\.|hvs\.|dckr_pat_)[\w-]{24,}/,
  /\d{8,10}:AA[\w-]{33}/, // Telegram
  /eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{16,}/, // JWT
];

const PLACEHOLDER =
  /example|placeholder|redacted|change_?-?(?:me|it)|(?:^|[\W_])(?:your|my|insert|replace|dummy|sample|fake)[_-]|your_?(?:api|key|token|secret|pass|strong)|[_-]here$|x{5}|\*{3}|\.{3}|[…•]/i;
const STAND_IN_PASSWORD =
  /^(?:my|db|the|some|new|strong|secure|super)?[_-]?(?:p[a@]ss(?:w[o0]rd)?|pwd?|secret|user(?:name)?|postgres|root|admin|guest|test)$/i;
// A variable, a call or a slot, where code or documentation would have the value.
const REFERENCE =
  /^[$%<{[(]|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*[([]|^[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$|^(?:https?:|\.{0,2}\/[a-z]+\/)/;
const HARMLESS_TOKEN =
  /(?:page|next|continuation|cursor|sync|csrf|xsrf|idempotency|cancellation|public|publishable)[ _-]?$/i;

/** Random keys change between letters and digits, or between cases, far more often than names and words do. */
function looksGenerated(value: string): boolean {
  const sample = value.slice(0, 200);
  if (PLACEHOLDER.test(sample) || new Set(sample).size < 8) return false;
  const pieces = sample.split(/[^A-Za-z\d]+/);
  if (pieces.length > 1 && pieces.every((piece) => /^(?:[A-Za-z]?[a-z]{0,15}|[A-Z]{1,15})\d{0,4}$/.test(piece)))
    return false;
  return /\d/.test(sample) || /^[A-Z]+$/.test(sample) || (sample.match(/[A-Z][a-z]?(?![a-z])/g) ?? []).length >= 4;
}

function isRealPassword(value: string): boolean {
  return (
    !PLACEHOLDER.test(value) &&
    !STAND_IN_PASSWORD.test(value) &&
    !REFERENCE.test(value) &&
    !/^[A-Z_]+$|^(.)\1*$/.test(value)
  );
}

/** Whether the match is one of several `Name=value` fields joined by semicolons. */
function isInConnectionString({ 0: field, index, input }: RegExpExecArray): boolean {
  const end = index + field.length;
  return (
    /\w=[^\s;][^\n;]*; ?[A-Za-z]*$/.test(textBefore(input, index, 80)) ||
    /^;[A-Za-z ]+=/.test(input.slice(end, end + 30))
  );
}

function vendorRule(kind: SecretKind, shapes: RegExp[]): Rule {
  return {
    // `\n` and the like are how a line starts inside JSON text.
    pattern: new RegExp(`(?<![\\w-](?<!\\\\[nrt]))(?:${shapes.map(({ source }) => source).join('|')})`, 'g'),
    classify: (value) => (looksGenerated(value) ? kind : undefined),
  };
}

/** These would be tried at every character, so they are given only the long words. */
const VENDOR_RULES: Rule[] = [vendorRule('api_key', VENDOR_KEYS), vendorRule('token', VENDOR_TOKENS)];

/** These cannot match a text without a long word. */
const LONG_RULES: Rule[] = [
  {
    pattern:
      /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:[^-]|-(?!----)){0,16000}-----END [A-Z ]{0,40}-----|(?:(?:\s|\\[rn]){0,20}[A-Za-z\d+/=]{16,16000}){1,400})/g,
    classify: (value) => (/[A-Za-z\d+/]{20}/.test(value) && !/x{12}/i.test(value) ? 'private_key' : undefined),
  },
  {
    pattern: /(?:hooks\.slack\.com\/services|discord(?:app)?\.com\/api\/webhooks)\/(?<value>[\w/-]{30,})/g,
    classify: (value) => (looksGenerated(value) ? 'token' : undefined),
  },
  {
    pattern: /(?:[Bb]earer|Authorization\\?["']?: ?\\?["']?(?:Basic|Token)) (?<value>[\w.~+/-]{15,}[\w=]=?)/g,
    classify: (value) => (looksGenerated(value) && !REFERENCE.test(value) ? 'token' : undefined),
  },
  {
    pattern: /:\/\/[^\s:/@"']{0,100}:(?<value>[^\s/"'`]{3,200})(?=@[\w[])/g,
    classify: (value) => (isRealPassword(value) ? 'connection_string' : undefined),
  },
  {
    pattern:
      /(?<name>(?:api|access|account|secret|subscription|private|master|admin|signing|encryption|instrumentation|openai|auth)[ _-]?key|secret|token|[?&]sig)[\\"'*`]{0,3}(?: {0,3}[:=]| is:?)[\s\\"'*`]{0,8}(?<value>[\w+/~%.-]{15,}[\w+/]={0,2})(?![\w([])/gi,
    classify(value, match) {
      const { groups, index, input } = match;
      if (!looksGenerated(value) || REFERENCE.test(value) || /^(?:pk_|0x[\da-f]{40}$)/i.test(value)) return undefined;
      if (HARMLESS_TOKEN.test(textBefore(input, index, 16))) return undefined;
      if (input[index + groups!.name!.length] === '=' && isInConnectionString(match)) return 'connection_string';
      return /key|secret/i.test(groups!.name!) ? 'api_key' : 'token';
    },
  },
];

const PASSWORD_RULE: Rule = {
  pattern:
    /(?:passw(?:or)?d|passphrase|pwd)[\\"'*`]{0,3}(?<link> {0,3}[:=]| is:?)[ \\"'*`]{0,8}(?<value>[^\s"'`;,\\]{5,100}[^\s"'`;,\\.*)])/gi,
  classify(value, match) {
    if (!isRealPassword(value)) return undefined;
    if (match.groups!.link === '=' && isInConnectionString(match)) return 'connection_string';
    // Prose goes on after "password is" with words, lengths and names of algorithms.
    const isWord = /^\d+-\w|^[a-z]+(?:[_-][a-z\d]+)+$|^(?:sha|aes|argon|pbkdf|base)-?\d/i.test(value);
    return !isWord && /[A-Za-z]/.test(value) && /\d|[!@#$%^&*]./.test(value) ? 'password' : undefined;
  },
};

const SHORTEST_LONG_SECRET = 14;

function isVisibleAscii(code: number): boolean {
  return code > 32 && code < 127;
}

/** Where the next long word starts, or -1. Looks at a few characters of each word, where a pattern would look at all. */
function nextLongWord(text: string, from: number): number {
  let start = from;
  while (start + SHORTEST_LONG_SECRET <= text.length) {
    let index = start + SHORTEST_LONG_SECRET - 1;
    while (index >= start && isVisibleAscii(text.charCodeAt(index))) index--;
    if (index < start) return start;
    start = index + 1;
  }
  return -1;
}

/** The credentials in `text`, in order. Placeholders such as `sk-your-key-here` are not credentials. */
export function findSecrets(text: string): Finding<SecretKind>[] {
  const findings: Finding<SecretKind>[] = [];
  const apply = (rule: Rule, part: string, offset: number): void => {
    for (const match of matchesOf(rule.pattern, part)) {
      const value = match.groups?.value ?? match[0];
      const kind = rule.classify(value, match);
      const end = offset + match.index + match[0].length;
      if (kind) findings.push({ kind, start: end - value.length, end, identity: value });
    }
  };
  let end = 0;
  for (let start = nextLongWord(text, 0); start >= 0; start = nextLongWord(text, end)) {
    end = start + SHORTEST_LONG_SECRET;
    while (end < text.length && isVisibleAscii(text.charCodeAt(end))) end++;
    for (const rule of VENDOR_RULES) apply(rule, text.slice(start, end), start);
  }
  if (end > 0) for (const rule of LONG_RULES) apply(rule, text, 0);
  apply(PASSWORD_RULE, text, 0);
  return withoutOverlaps(findings);
}
