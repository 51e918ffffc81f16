import { matchesOf, withoutOverlaps, type Finding, type SecretKind } from './finding.ts';
import { findLabelledSecrets } from './labelled-secrets.ts';
import { findNearbySecrets } from './nearby-secrets.ts';
import { isRealPassword, isReference, looksGenerated } from './secret-values.ts';

// Every pattern here is linear: a repeat is bounded, or can start only where a run of its characters starts.

interface Rule {
  /** The secret is the group `value` where there is one, and it ends the match. */
  pattern: RegExp;
  classify(value: string): SecretKind | undefined;
}

const VENDOR_KEYS = [
  /sk-[\w-]{20,}/, // OpenAI, Anthropic and their imitators
  /[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/]{24,}/, // Stripe
  /(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d])/, // AWS
  /AIza[\w-]{30,}|GOCSPX-[\w-]{24,}/, // Google
  /SG\.[\w-]{16,32}\.[\w-]{30,}/, // SendGrid
  /(?:gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_(?:pt|sk)_|lin_api_)\w{30,}/,
  /[A-Za-z\d]{52}JQQJ9[A-Za-z\d]{27}/, // Azure AI services
  /key-[\da-f]{32}|[\da-f]{32}-us\d\d?|xkeysib-[\w-]{40,}/, // Mailgun, Mailchimp, Brevo
  /AGE-SECRET-KEY-1[A-Z\d]{50,}/,
  /[\w~.]{3}[78]Q~[\w~.-]{31,34}/, // Entra client secrets
];

const VENDOR_TOKENS = [
  /gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}/,
  /(?:xox[abeprs]|xapp)-\d[A-Za-z\d-]{16,}/, // Slack
  /(?:hf_|npm_|ntn_|shp(?:at|ss|ca)_|do[opr]_v1_|sbp_|dapi)[A-Za-z\d]{30,}/,
  /(?:pypi-AgE|ya29\.|hvs\.|dckr_pat_)[\w-]{24,}/,
  /(?:sq0(?:atp|csp)-|ATATT3|glsa_|sntry[su]_|PMAK-|figd_|dp\.(?:st|pt)\.|pat-(?:na|eu)1-)[\w.=-]{20,}/,
  /\d{8,10}:AA[\w-]{33}/, // Telegram
  /eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{16,}/, // JWT
];

function vendorRule(kind: SecretKind, shapes: RegExp[]): Rule {
  return {
    // `\n` and the like are how a line starts inside JSON text.
    pattern: new RegExp(`(?<![\\w-](?<!\\\\[nrt]))(?:${shapes.map(({ source }) => source).join('|')})`, 'g'),
    classify: (value) => (looksGenerated(value) ? kind : undefined),
  };
}

/** These patterns would be tried at every character, so they run only on long words. */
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
    pattern: /(?:bearer|authorization\\?["']?: ?\\?["']?(?:basic|token|apikey)) (?<value>[\w.~+/-]{11,}[\w=]=?)/gi,
    classify: (value) => (looksGenerated(value) && !isReference(value) ? 'token' : undefined),
  },
  {
    pattern: /:\/\/[^\s:/@"']{0,100}:(?<value>[^\s/"'`]{3,200})(?=@[\w[])/g,
    classify: (value) => (isRealPassword(value) ? 'connection_string' : undefined),
  },
  {
    // A login in the form of Go's MySQL driver or of Oracle's clients, which have no scheme.
    pattern: /(?:\w:|(?:sqlplus |thin:)\w{1,40}\/)(?<value>[^\s"'`:@]{3,200})(?=@(?:tcp|unix)\(|@\/\/)/g,
    classify: (value) => (isRealPassword(value) ? 'connection_string' : undefined),
  },
  {
    pattern: /--(?:(?:auth|access|api|join)-)?(?:token|secret)[ =]["']?(?<value>[\w.:+/=~-]{16,1000})/g,
    classify: (value) => (looksGenerated(value) && !isReference(value) ? 'token' : undefined),
  },
  {
    // The key of an Azure Function, or an OAuth code.
    pattern: /[?&]code=(?<value>[\w%/+.-]{30,}={0,2})/g,
    classify: (value) => (looksGenerated(value) ? 'token' : undefined),
  },
];

/** Where a command or a statement takes a password that no word names. The same flags mean other things elsewhere. */
const BEFORE_PASSWORD = [
  /(?:curl|wget|https?) (?:[^\n]{0,200}? )?(?:-u ?|-a |--(?:proxy-)?user[ =])\\?["']?[^\s:"']{1,64}:/,
  /(?:mysql|mariadb)\w{0,5} (?:[^\n]{0,200}? )?-p/,
  /(?:sshpass|docker login|az login|mongo(?:sh|dump)?) (?:[^\n]{0,200}? )??-p /,
  /sqlcmd (?:[^\n]{0,200}? )?-P /,
  /ldap(?:search|add|modify|whoami) (?:[^\n]{0,200}? )?-w /,
  /(?:un)?zip (?:[^\n]{0,200}? )?-P /,
  /smbclient (?:[^\n]{0,200}? )?-U \\?["']?[^\s%]{1,64}%/,
  /htpasswd -\w{0,3}b\w{0,3} \S{1,100} \S{1,64} /,
  /ConvertTo-SecureString (?:-String )?(?=['"])/,
  /snmp-server community /,
  /redis-cli (?:[^\n]{0,200}? )?-a /,
  /(?:IDENTIFIED BY|identified by|WITH (?:ENCRYPTED )?PASSWORD) (?=['"])/,
  /(?:auth ?= ?|BasicAuth|NetworkCredential|\.login)\(["'][^\s"']{1,64}["'], ?(?=["'])/,
];

const LOGIN_RULE: Rule = {
  pattern: new RegExp(
    String.raw`\b(?:${BEFORE_PASSWORD.map(({ source }) => source).join('|')})\\?["']?(?<value>[^\s"'\`\\]{4,200})`,
    'g',
  ),
  classify: (value) => (isRealPassword(value) ? 'password' : undefined),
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
      const kind = rule.classify(value);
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
  if (text.includes(' -') || text.includes("'") || text.includes('"')) apply(LOGIN_RULE, text, 0);
  return withoutOverlaps([...findings, ...findLabelledSecrets(text), ...findNearbySecrets(text)]);
}
