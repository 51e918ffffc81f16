import { RESULT_ID, SELF_TELEMETRY, type Attributes } from '../../model/attributes.ts';
import { StatusCode, type Span } from '../../otlp/records.ts';
import { hasContent } from '../messages/parts.ts';
import { blankReading, type Dialect, type Kind, type Reading } from '../reading.ts';
import { azureThreads } from './azure-threads.ts';
import { carriesMessages, isStandardEvent, mayLogMessages, readEvents, type ContentEvent } from './gen-ai-events.ts';
import { genAi } from './gen-ai.ts';
import { genkit } from './genkit.ts';
import { googleAdk } from './google-adk.ts';
import { langfuse } from './langfuse.ts';
import { langSmith } from './langsmith.ts';
import { liveKit } from './livekit.ts';
import { readOtherEvent } from './log-bodies.ts';
import { logfire } from './logfire.ts';
import { mappedKind, mappingFor, readMapped, type Mapping } from './mapped.ts';
import { mastra } from './mastra.ts';
import { mlflow } from './mlflow.ts';
import { openInference } from './openinference.ts';
import { openLit } from './openlit.ts';
import { pydanticAi } from './pydantic-ai.ts';
import { springAi } from './spring-ai.ts';
import { readPromptAndCompletion, readStandardAttributes } from './standard-attributes.ts';
import { traceloop } from './traceloop.ts';
import { readUnlisted, unlisted } from './unlisted.ts';
import { vercel } from './vercel.ts';

/**
 * The first dialect that recognises a span reads it. Most vendors also set standard attributes, so `genAi` comes after
 * them.
 */
const DIALECTS: Dialect[] = [
  mastra,
  openInference,
  vercel,
  googleAdk,
  langfuse,
  pydanticAi,
  traceloop,
  genkit,
  mlflow,
  langSmith,
  logfire,
  springAi,
  azureThreads,
  openLit,
  liveKit,
  genAi,
  unlisted,
];

export const MARKERS: string[] = [...new Set(DIALECTS.flatMap(({ markers }) => markers))];

export interface Claim {
  span: Span;
  dialect: Dialect;
  kind: Kind;
  mapping: Mapping | undefined;
}

/** Recognises an evaluator's own output, from Turnmark or another tool, so that it is never scored. */
export function isEvaluation({ attributes, resource }: { attributes: Attributes; resource: Attributes }): boolean {
  return (attributes[RESULT_ID] ?? resource[SELF_TELEMETRY] ?? attributes['gen_ai.evaluation.name']) !== undefined;
}

const SPEECH_NAME =
  /(?:^|[. ])(?:tts|stt|asr|speech|text.to.speech|speech.to.text|transcribe|transcriptions?)(?:$|[. ]|_(?:node|request|stream))/i;
const SPEECH_MODEL = /whisper|\btts\b|transcribe/i;

/**
 * Recognises speech-to-text and text-to-speech spans, which also name a model. A model that converses has tokens or
 * messages.
 */
function isSpeech({ attributes, name }: Span): boolean {
  const model =
    attributes['gen_ai.request.model'] ?? attributes['llm.model_name'] ?? attributes['langfuse.observation.model.name'];
  if (typeof model === 'string' && SPEECH_MODEL.test(model)) return true;
  if (
    attributes['gen_ai.input.messages'] !== undefined ||
    attributes['llm.input_messages.0.message.role'] !== undefined
  )
    return false;
  return (
    SPEECH_NAME.test(name) ||
    (attributes['gen_ai.output.type'] === 'speech' && attributes['gen_ai.operation.name'] === undefined)
  );
}

function claimByDialect(span: Span): Claim | undefined {
  for (const dialect of DIALECTS) {
    const kind = dialect.kindOf(span);
    if (kind) return { span, dialect, kind: kind === 'model' && isSpeech(span) ? 'detail' : kind, mapping: undefined };
  }
  return undefined;
}

export function claim(span: Span, mappings: Mapping[] = []): Claim | undefined {
  let claimed = claimByDialect(span);
  const mapping = mappings.length > 0 ? mappingFor(span, mappings) : undefined;
  if (mapping)
    claimed = { span, dialect: claimed?.dialect ?? unlisted, kind: mappedKind(mapping, claimed?.kind), mapping };
  return claimed && !isEvaluation(span) && !span.name.startsWith('gen_ai.evaluation') ? claimed : undefined;
}

export function hasFailed(span: Span): boolean {
  return span.statusCode === StatusCode.ERROR || (span.statusCode !== StatusCode.OK && !!span.attributes['error.type']);
}

/** Standard message events are a model call even under a span of no dialect, or one that never comes. */
export function kindOfLogs(logs: ContentEvent[] | undefined): Kind {
  return logs?.some(isStandardEvent) ? 'model' : 'chain';
}

function readAllEvents(events: ContentEvent[], reading: Reading): void {
  if (reading.kind === 'detail') return;
  readEvents(events, reading);
  for (const event of events) {
    if (reading.input && reading.output) break;
    if (!isStandardEvent(event) && carriesMessages(event)) readOtherEvent(event, reading);
  }
}

function readSpan({ span, dialect, kind, mapping }: Claim): Reading {
  const reading = blankReading(kind, dialect, span.scope.name);
  reading.failed = hasFailed(span);
  dialect.read(span, reading);
  readStandardAttributes(span, reading);
  if (span.events.length > 0 && !reading.posts) readAllEvents(span.events, reading);
  if (mapping) readMapped(span, mapping, reading);
  return reading;
}

/** The span's reading, completed by that of the log records that came before it. */
function withLogged(reading: Reading, logged: Reading | undefined): Reading {
  if (!logged || reading.kind === 'detail') return reading;
  for (const side of ['input', 'output'] as const) if (!hasContent(reading[side])) reading[side] = logged[side];
  reading.system ??= logged.system;
  reading.finishReason ??= logged.finishReason;
  reading.responseId ??= logged.responseId;
  reading.toolDefinitions ??= logged.toolDefinitions;
  return reading;
}

/** Reads a span and its log records. `settled` is what was read from records that have since been released. */
export function read(claimed: Claim | undefined, logs: ContentEvent[] | undefined, settled?: Reading): Reading {
  const reading =
    claimed && !settled?.dialect
      ? withLogged(readSpan(claimed), settled)
      : settled
        ? { ...settled }
        : blankReading(kindOfLogs(logs));
  const needsLogs = claimed !== undefined && (!reading.input || !!reading.damage) && mayLogMessages(claimed.span);
  if (logs) readAllEvents(logs, reading);
  // A batch may end between two records of one call. The choice is logged last, and a failed call has none.
  const hasLastLog = reading.failed ? reading.input?.some(({ role }) => role === 'user') : reading.output;
  reading.awaitsLogs = needsLogs && !(logs && hasLastLog);
  if (!claimed || (reading.input && reading.output)) return reading;
  if (reading.kind === 'model') readPromptAndCompletion(claimed.span, reading);
  // Search unlisted attributes only on generic spans. A vendor's dialect already knows where its content is.
  const isOpen = claimed.dialect === genAi || claimed.dialect === unlisted;
  if (isOpen && !reading.damage && /model|agent|chain/.test(reading.kind))
    readUnlisted(claimed.span.attributes, reading);
  return reading;
}
