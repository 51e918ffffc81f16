import { RESULT_ID, SELF_TELEMETRY, type Attributes } from '../../model/attributes.ts';
import { StatusCode, type Span } from '../../otlp/records.ts';
import { blankReading, type Dialect, type Kind, type Reading } from '../reading.ts';
import { azureThreads } from './azure-threads.ts';
import { mayLogMessages, readEvents, type ContentEvent } from './gen-ai-events.ts';
import { genAi } from './gen-ai.ts';
import { genkit } from './genkit.ts';
import { googleAdk } from './google-adk.ts';
import { langfuse } from './langfuse.ts';
import { langSmith } from './langsmith.ts';
import { logfire } from './logfire.ts';
import { mastra } from './mastra.ts';
import { mlflow } from './mlflow.ts';
import { openInference } from './openinference.ts';
import { openLit } from './openlit.ts';
import { pydanticAi } from './pydantic-ai.ts';
import { springAi } from './spring-ai.ts';
import { readPromptAndCompletion, readStandardAttributes } from './standard-attributes.ts';
import { traceloop } from './traceloop.ts';
import { vercel } from './vercel.ts';

/** The first that knows a span reads it. Most vendors add some standard attributes, so `genAi` comes last. */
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
  genAi,
];

export const MARKERS: string[] = [...new Set(DIALECTS.flatMap(({ markers }) => markers))];

export interface Claim {
  span: Span;
  dialect: Dialect;
  kind: Kind;
}

/** The one guard against scoring an evaluator's own output, ours or another tool's. */
export function isEvaluation({ attributes, resource }: { attributes: Attributes; resource: Attributes }): boolean {
  return (attributes[RESULT_ID] ?? resource[SELF_TELEMETRY] ?? attributes['gen_ai.evaluation.name']) !== undefined;
}

export function claim(span: Span): Claim | undefined {
  for (const dialect of DIALECTS) {
    const kind = dialect.kindOf(span);
    if (kind)
      return isEvaluation(span) || span.name.startsWith('gen_ai.evaluation') ? undefined : { span, dialect, kind };
  }
  return undefined;
}

export function hasFailed(span: Span): boolean {
  return span.statusCode === StatusCode.ERROR || (span.statusCode !== StatusCode.OK && !!span.attributes['error.type']);
}

/** Messages that are logged under a span of no dialect, or one that never comes, are still a model call. */
export function read(claimed: Claim | undefined, logs: ContentEvent[] | undefined): Reading {
  const reading = blankReading(claimed?.kind ?? 'model', claimed?.dialect, claimed?.span.scope.name);
  if (claimed) {
    const { span, dialect } = claimed;
    reading.failed = hasFailed(span);
    dialect.read(span, reading);
    readStandardAttributes(span, reading);
    if (span.events.length > 0 && !reading.posts && reading.kind !== 'detail') readEvents(span.events, reading);
  }
  const needsLogs = claimed !== undefined && (!reading.input || !!reading.damage) && mayLogMessages(claimed.span);
  if (logs && reading.kind !== 'detail') readEvents(logs, reading);
  // A batch may end between two records of one call. The choice is logged last, and a failed call has none.
  const hasLastLog = reading.failed ? reading.input?.some(({ role }) => role === 'user') : reading.output;
  reading.awaitsLogs = needsLogs && !(logs && hasLastLog);
  if (claimed && reading.kind === 'model' && !(reading.input && reading.output)) {
    readPromptAndCompletion(claimed.span, reading);
  }
  return reading;
}
