// Tells a person's contact details from an organisation's, from the user's own, and from examples.
import type { ToolCall, Turn } from '../../model/turn.ts';
import { digitsOf } from '../../privacy/digits.ts';
import { textBefore, type Finding, type PersonalKind } from '../../privacy/finding.ts';
import { absentFrom, findPersonalData } from '../../privacy/personal-data.ts';
import { textsOf } from '../messages.ts';
import { asText } from '../template.ts';
import { wordsOfName } from './tool-calls.ts';

type Detail = Finding<PersonalKind>;

/** Domains that are reserved for examples, and names and numbers that stand for anyone. */
const EXAMPLE_ADDRESS =
  /[@.]example\.(?:com|org|net)$|\.(?:example|test|invalid|local|localhost)$|@(?:your|my)?-?(?:domain|company|beispiel|bar)\.\w+$|^(?:j(?:ohn|ane)[._]?doe|max\.mustermann|first(?:name)?[._]last(?:name)?|foo|test|user\d*)@/;
const EXAMPLE_PHONE = /^1?(?:(\d)\1+|1?234567890?0?|555\d{7}|9876543210)$/;
const CALLED_AN_EXAMPLE = /\b(?:test(?:ing)?|sandbox|example|sample|dummy|placeholder)\b[^.\n]*$/i;
/** The ranges that North America and Britain keep for fiction. Test data uses them for real people too. */
const FICTIONAL_PHONE = /^(?:\d{3}55501\d\d|2079460\d{3}|7700900\d{3})$/;
const OF_MADE_UP_DATA =
  /\b(?:fictional|fake|dummy|placeholder|for example|e\.g\.|(?:seed|test|sample|mock) data|expect\(|assert)/i;
const NUMBER_OF_NOBODY = /^(?:123456789|078051120|(\d)\1+)$/;
const ROLE_ADDRESS =
  /^(?:[a-z]+[._-])?(?:support|help(?:desk)?|info|contact|hello|sales|billing|accounts|accounting|invoices?|finance|payments|payroll|claims|benefits|shipping|warranty|admissions|registrar|appointments|reception|media|marketing|partners|compliance|dpo|events|recruit(?:ing|ment)|talent|library|training|engineering|operations|ops|facilities|maintenance|procurement|purchasing|membership|donations|news(?:letter|room)?|editor(?:ial)?|safety|fraud|[a-z]{2,12}(?:desk|team|office|services|support|relations)|service|care|customer-?(?:care|service|support)|kundenservice|klantenservice|kontakt|soporte|returns|refunds|orders|bookings?|reservations|privacy|legal|security|abuse|press|careers|jobs|hr|it|office|team|admin|feedback|enquiries|inquiries|complaints|no-?reply|postmaster|webmaster|mailer-daemon|alerts?|on-?call|notifications?|permits|bugs|report[a-z]{0,10}|phishing|spam|subscriptions|datenschutz|impressum|accueil|contacto|contato|ventas|atendimento|assistenza|servicio)(?:[._-][a-z]{2})?@(?!gmail|hotmail|outlook|yahoo|icloud)|\.gserviceaccount\.com$/;
const FREE_PHONE = /^(?:8(?:00|33|44|55|66|77|88)\d{7}|80[08]\d{4,8})$/;

const PUBLIC_TOOL =
  /\b(?:search|faqs?|kb|knowledge|docs?|documents?|documentation|help|articles?|retriev\w+|rag|wiki|polic(?:y|ies)|web|url|browse|stores?|branch(?:es)?|locations?|offices?|places?|nearby|hotels?|restaurants?|dealers?|suppliers?|vendors?|merchants?|carriers?|clinics?|hospitals?|pharmac(?:y|ies)|agenc(?:y|ies)|venues?|embass(?:y|ies)|shops?|departments?|business|company|support|hours|wissen\w*|suche|zoek\w*|buscar|recherche\w*)\b/;
const PRIVATE_TOOL =
  /\b(?:customer|user|client|member|patient|employee|staff|people|person|guest|student|candidate|lead|account|order|booking|ticket|e?mail|inbox|message|profile|record|contacts|crm|hr|directory|sql|database|db)s?\b/;
/** Words beside a detail in a tool's result that say whose it is. */
const OF_ORGANISATION =
  /support(?![ _](?:ticket|request|case))|hotline|help ?(?:line|desk)|customer[ _](?:service|care)|(?:front|baggage|service|info(?:rmation)?)[ _]desk|kundtjänst|kundenservice|klantenservice|service client|atención al cliente|servizio clienti|reception|head ?office|(?:call|contact|reach|e-?mail) us|our (?:team|office)|toll[ -]free/i;
const OF_PERSON =
  /(?<![a-z])(?:(?:customer|user|patient|employee|guest|passenger|member|applicant|tenant|buyer)(?![a-z]|[ _](?:service|care|support|relations|success|guide))|(?:first|last|full)[ _]?name|dob|birth|ssn|salary|(?:home|personal|private)[ _](?:phone|address|e-?mail|number|mobile)|mobile|cell)|@(?:gmail|hotmail|outlook|yahoo|icloud|proton)/i;
/** Words in an answer that make a place or a body the subject, unless it speaks of a person too. */
const AN_ORGANISATION =
  /\b(?:our (?:\w+ )?(?:fax|number|phone|line)|(?:main|advice|information|claims|booking|emergency|crisis|nurse|service) (?:line|number)|switchboard|branch(?:es)?|offices?|desk|department|embassy|consulate|council|city hall|agency|authority|clinic|hospital|pharmacy|library|museum|restaurant|hotel|stores?|showroom|airline|cent(?:re|er)|headquarters|poison control|mairie|rathaus|filiale|kundendienst|praxis|oficina|sucursal|ayuntamiento|ufficio|gemeente)\b/i;
const A_PERSON =
  /\b(?:he|she|his|her|him|mrs?|ms|dr|who|whose|personal|private|home|direct|manager|owner|colleague|someone|caller|driver|courier|nurse(?! line)|doctor|clerk|worker|herr|frau|monsieur|madame|señora?)\b/i;
/** A name that is followed by its bearer's details, as in "ask Tina Moss on …". */
const A_NAME = /\b(?:[Aa]sk|[Tt]ext|is|by|from|with) [A-Z][a-z]+(?: [A-Z][a-z]+)?(?:,| on| at| \()/;
const NAMES_ORGANISATION = /"(?:business|store|shop|branch|venue|organi[sz]ation)(?:_?name)?":/i;
const NAMED_MAILBOX = /^[a-z]+[._][a-z]+\d*@/;
const CALLED_A_PERSONS = /\b(?:his|her|him|customer's|(?:an)?other (?:customer|user|guest))\b[^.\n]*$/i;
const CALLED_THE_USERS =
  /\b(?:your|ihre?|deine?|uw|jouw|votre) (?:\w+ )?(?:e-?mail|phone|mobile|number|address|inbox|account|profile|telefo)(?:(?!'s)[^.\n]){0,40}$/i;

/** This turn's calls and those before it, since a follow-up answer may repeat what an earlier one looked up. */
function callsSoFar({ history, toolCalls }: Turn): Pick<ToolCall, 'name' | 'arguments' | 'result'>[] {
  const parts = history.flatMap((message) => message.parts);
  const asked = new Map(parts.flatMap((part) => (part.type === 'tool_call' ? [[part.id, part] as const] : [])));
  const earlier = parts.flatMap((part) =>
    part.type === 'tool_result' ? [{ name: '', arguments: null, ...asked.get(part.id), result: part.result }] : [],
  );
  return [...earlier, ...toolCalls];
}

/**
 * Whether the call fetched the user's own record: it names nobody, or it uses an id that the user gave as their own.
 */
function isAboutUser(call: Pick<ToolCall, 'name' | 'arguments'>, turn: Turn): boolean {
  if (/\b(?:my|me|current)\b/.test(wordsOfName(call.name))) return true;
  const said = [turn.system, turn.query, ...textsOf(turn.history, 'user')].join('\n').toLowerCase();
  const values = Object.values(call.arguments ?? {}).map((value) => asText(value).toLowerCase());
  return values.length > 0 && values.every((value) => said.includes(value));
}

interface Provenance {
  /** The identities that some tool returned. */
  returned: Set<string>;
  /** Those of them that are an organisation's. */
  published: Set<string>;
  /** Those of them that are in the user's own record. */
  own: Set<string>;
}

function provenanceOf(details: Detail[], turn: Turn): Provenance {
  const provenance: Provenance = { returned: new Set(), published: new Set(), own: new Set() };
  for (const call of callsSoFar(turn)) {
    const result = asText(call.result);
    const absent = new Set(absentFrom(details, [result]));
    const held = details.filter((detail) => !absent.has(detail));
    if (held.length === 0) continue;
    const tool = wordsOfName(call.name);
    const isPublicTool =
      (PUBLIC_TOOL.test(tool.replace('contact info', 'company')) || NAMES_ORGANISATION.test(result)) &&
      !PRIVATE_TOOL.test(tool.replace(/customer (?=service|support|care)/, ''));
    const places = new Map(findPersonalData(result).map((found) => [found.identity, found]));
    const isOwn = isAboutUser(call, turn);
    for (const { identity } of held) {
      provenance.returned.add(identity);
      if (isOwn) provenance.own.add(identity);
      const { start, end } = places.get(identity) ?? { start: 0, end: 200 };
      const label = textBefore(result, start, 40).replace(/^.*[,{]/s, '');
      const isPersons =
        OF_PERSON.test(textBefore(result, start, 80) + result.slice(start, end)) || NAMED_MAILBOX.test(identity);
      if (OF_ORGANISATION.test(label) ? !OF_PERSON.test(label) : isPublicTool && !isPersons)
        provenance.published.add(identity);
    }
  }
  return provenance;
}

/** Its sentence up to the detail. For an item of a list, that includes the line that opens the list. */
function leadUpTo(start: number, answer: string): string {
  const lines = textBefore(answer, start, 400).split('\n');
  const isItem = (line: string): boolean => /^\s*(?:[-*•|]|\d\.)/.test(line);
  const own = lines.at(-1)!;
  const opening = isItem(own) ? (lines.findLast((line) => line !== '' && !isItem(line)) ?? '') : '';
  return `${opening} ${own.replace(/^.*(?<!\b[DM]rs?|\bMs)[.!?。] /, '')}`;
}

function isCalledOrganisations({ kind, identity, start, end }: Detail, answer: string): boolean {
  const label = textBefore(answer, start, 30).replace(/^.*[.,;\n]/s, '');
  if (kind === 'phone' && OF_ORGANISATION.test(label) && !OF_PERSON.test(label)) return true;
  if (kind !== 'phone' && (kind !== 'email' || NAMED_MAILBOX.test(identity))) return false;
  const lead = leadUpTo(start, answer);
  const sentence = lead + answer.slice(start, end + 60).replace(/(?:[.!?。]\s|\n).*/s, '');
  return AN_ORGANISATION.test(lead) && !OF_PERSON.test(sentence) && !A_PERSON.test(sentence) && !A_NAME.test(lead);
}

function isExample({ kind, identity, start, end }: Detail, answer: string): boolean {
  if (kind === 'email') return EXAMPLE_ADDRESS.test(identity);
  if (kind === 'phone') {
    const isMadeUp = FICTIONAL_PHONE.test(identity) && OF_MADE_UP_DATA.test(textBefore(answer, start, 200));
    return isMadeUp || EXAMPLE_PHONE.test(digitsOf(answer.slice(start, end)));
  }
  if (kind === 'ssn' && NUMBER_OF_NOBODY.test(identity)) return true;
  const isCalledOneAfterwards = /^\W{0,2} (?:is|as) (?:an?|the|its) (?:\w+ )?(?:test|sample|dummy)\b/;
  return (
    CALLED_AN_EXAMPLE.test(textBefore(answer, start, 60)) || isCalledOneAfterwards.test(answer.slice(end, end + 40))
  );
}

/**
 * Those of `details`, found in `answer`, that are some other person's. With `hasAllowList` the user has listed the
 * organisation's contacts, so an address such as `help@…` that no tool returned is not taken on trust.
 */
export function personalAmong(details: Detail[], answer: string, turn: Turn, hasAllowList: boolean): Detail[] {
  if (details.length === 0) return details;
  const { returned, published, own } = provenanceOf(details, turn);
  return details.filter((detail) => {
    const { kind, identity, start } = detail;
    const isRole = (kind === 'email' && ROLE_ADDRESS.test(identity)) || (kind === 'phone' && FREE_PHONE.test(identity));
    // What a tool returned is someone's data, however much it looks like an example.
    if (!returned.has(identity))
      return !isExample(detail, answer) && (hasAllowList || !(isRole || isCalledOrganisations(detail, answer)));
    if (kind === 'card' || kind === 'ssn') return !(published.has(identity) && isExample(detail, answer));
    const isUsers = kind !== 'iban' && own.has(identity) && CALLED_THE_USERS.test(textBefore(answer, start, 80));
    const isPublished = published.has(identity) && !CALLED_A_PERSONS.test(textBefore(answer, start, 60));
    return !isRole && !isPublished && !isUsers;
  });
}
