/** An OTLP value. An integer beyond the safe range is its decimal text. */
export type AttributeValue = string | number | boolean | null | Uint8Array | AttributeValue[] | Attributes;

export interface Attributes {
  [key: string]: AttributeValue;
}

/** On every exported result. Telemetry that carries it is never assembled into a turn. */
export const RESULT_ID = 'turnmark.result.id';

/** The event that carries a score, be it Turnmark's or a user's feedback. */
export const EVALUATION_EVENT = 'gen_ai.evaluation.result';

/** On the resource of Turnmark's own traces, which are never assembled into turns either. */
export const SELF_TELEMETRY = 'turnmark.self';

/**
 * The Application Insights property that names a span's instrumentation. Reading the row back as a turn can need it.
 */
export const SCOPE_NAME = 'otel.scope.name';
