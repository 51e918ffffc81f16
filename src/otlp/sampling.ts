import type { Span } from './records.ts';

/** Where Azure Monitor's Node.js and .NET distros write the percentage of traces that they keep. */
export const SAMPLE_RATE = 'microsoft.sample_rate';
/** The same for every distro. The others are Python's and Java's. */
export const SAMPLE_RATE_KEYS: readonly string[] = [
  SAMPLE_RATE,
  '_MS.sampleRate',
  'applicationinsights.internal.sample_rate',
];

/** OpenTelemetry's entry in the W3C trace state, such as `ot=rv:1f;th:c`. */
const THRESHOLD = /(?:^|,)[ \t]*ot=(?:[^,;]*;)*th:([\da-f]{1,14})[ \t]*(?:[;,]|$)/;

/**
 * The chance in percent that a span had of being kept by the sampler that it passed, or 100 where it names none.
 * A distro's attribute outranks the trace state, which a distro passes on from its caller without obeying it.
 */
export function sampleRateOf({ attributes, traceState }: Span): number {
  for (const key of SAMPLE_RATE_KEYS) {
    const value = attributes[key];
    if (typeof value !== 'number' && typeof value !== 'string') continue;
    const percentage = Number(value);
    // Ignore an impossibly small rate. No sampler can express one, and squaring its weight would overflow.
    if (percentage >= 100 / 2 ** 56 && percentage <= 100) return percentage;
  }
  const digits = traceState === '' ? undefined : THRESHOLD.exec(traceState)?.[1];
  if (digits === undefined) return 100;
  // The digits are the hexadecimal fraction of traces that is dropped: `c` drops 12/16.
  const whole = 16n ** BigInt(digits.length);
  return (100 * Number(whole - BigInt(`0x${digits}`))) / Number(whole);
}

export function samplingProbability(span: Span): number {
  return sampleRateOf(span) / 100;
}

/** A trace state with nothing but its sampling threshold. Its other entries may hold any text. */
export function thresholdState(traceState: string): string {
  const digits = THRESHOLD.exec(traceState)?.[1];
  return digits === undefined ? '' : `ot=th:${digits}`;
}
