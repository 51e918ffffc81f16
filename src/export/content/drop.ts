import { RESULT_ID } from '../../model/attributes.ts';
import { thresholdState } from '../../otlp/sampling.ts';
import { isCodeName } from './code-names.ts';
import type { Pseudonym } from './pseudonyms.ts';
import { redactRules } from './redact.ts';
import type { AnyValue, Attributed, ContentRules, KeyValue, WireLog, WireSpan } from './rewrite.ts';
import { safetyOf, type Safety } from './safe-attributes.ts';

/** An id may be an address, which masking then replaces with a hash. */
const WORD = /^[\w.:/$+=|@-]{1,200}$/;
const LONGEST_NAME = 256;
const PLAIN_WORDS = new Set('GET POST PUT PATCH DELETE HEAD OPTIONS HTTP exception chat embeddings'.split(' '));
/** On Turnmark's own results these come from the config, whatever they hold. */
const RESULT_KEYS = new Set(['internal_properties', 'event.name']);
const SEVERITY = /^(trace|debug|info|information|notice|warn|warning|error|fatal|critical)\d?$/i;
const SUBJECT_KEYS = ['gen_ai.tool.name', 'tool.name', 'gen_ai.request.model', 'gen_ai.agent.name', 'http.route'];
const OPERATION_KEYS = ['gen_ai.operation.name', 'openinference.span.kind', 'http.request.method', 'http.method'];

function isSafe(value: AnyValue | null, safety: Safety): boolean {
  switch (value?.value) {
    case 'intValue':
    case 'doubleValue':
    case 'boolValue':
      return true;
    case 'stringValue':
      return safety === 'word'
        ? WORD.test(value.stringValue!)
        : safety === 'name' && value.stringValue!.length <= LONGEST_NAME;
    case 'arrayValue':
      return safety !== 'measure' && value.arrayValue!.values.every((item) => isSafe(item, safety));
    default:
      return false;
  }
}

function attributes(list: KeyValue[]): KeyValue[] {
  return list.filter(({ key, value }) => {
    const safety = safetyOf(key);
    return safety !== undefined && isSafe(value, safety);
  });
}

function textAt({ attributes: list }: Attributed, ...keys: string[]): string | undefined {
  return keys.map((key) => list.find((attribute) => attribute.key === key)?.value?.stringValue).find(Boolean);
}

/**
 * Some frameworks name a span after its prompt or task. So a name is kept only if every word in it is known to be safe.
 */
function isSafeName(name: string, kept: Attributed): boolean {
  const isKeptValue = (text: string): boolean => kept.attributes.some(({ value }) => value?.stringValue === text);
  const [first = '', ...rest] = name.split(' ', 8);
  const isKnown = PLAIN_WORDS.has(first) || isCodeName(first) || isKeptValue(first);
  return isKeptValue(name) || (isKnown && (rest.length === 0 || isKeptValue(name.slice(first.length + 1))));
}

function isResultName(name: string, kept: Attributed): boolean {
  return name === `gen_ai.evaluation.${textAt(kept, 'gen_ai.evaluation.name')}`;
}

function dropFromSpan(span: WireSpan, redact: ContentRules): void {
  span.attributes = attributes(span.attributes);
  if (!isSafeName(span.name, span) && !isResultName(span.name, span)) {
    const masked = { attributes: redact.attributes(span.attributes) };
    const words = [textAt(masked, ...OPERATION_KEYS), textAt(masked, ...SUBJECT_KEYS)];
    span.name = words.filter(Boolean).join(' ') || 'span';
  }
  span.traceState = thresholdState(span.traceState);
  if (span.status) span.status.message = '';
  for (const event of span.events) {
    event.attributes = attributes(event.attributes);
    if (!isSafeName(event.name, event)) event.name = 'event';
  }
  for (const link of span.links) {
    link.attributes = attributes(link.attributes);
    link.traceState = '';
  }
}

function dropFromLog(log: WireLog): void {
  const own = textAt(log, RESULT_ID) ? log.attributes.filter(({ key }) => RESULT_KEYS.has(key)) : [];
  log.attributes = [...new Set([...attributes(log.attributes), ...own])];
  if (!isSafeName(log.eventName, log)) log.eventName = '';
  if (!SEVERITY.test(log.severityText)) log.severityText = '';
  // Older readers find a result by its message, which is its event name wherever there is no comment.
  const name = log.eventName || textAt(log, 'event.name');
  log.body = name ? { value: 'stringValue', stringValue: name } : null;
}

/** Keeps what is known to be safe, and masks even that, so that nothing leaves which `redact` would hold back. */
export function dropRules(pseudonym: Pseudonym): ContentRules {
  const redact = redactRules(pseudonym);
  return {
    ...redact,
    attributes: (list) => redact.attributes(attributes(list)),
    span(span) {
      dropFromSpan(span, redact);
      redact.span(span);
    },
    log(log) {
      dropFromLog(log);
      redact.log(log);
    },
  };
}
