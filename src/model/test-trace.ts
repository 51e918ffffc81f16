// A run that tests an agent chooses the id of each trace. The id alone says that the trace is a test, so every sidecar
// leaves it out of live scoring without asking anyone, also in a replay and in Application Insights history.
//
//   5 bytes of marker | 4 bytes that name the run's inbox | 7 random bytes, which is what samplers read

/** Its first byte occurs in no UTF-8 text, so searching a request for it is fast. */
export const TEST_TRACE_MARKER = 'f7e57ab1e5';

const MARKER_VALUE = Number.parseInt(TEST_TRACE_MARKER, 16);
const MARKER_BYTES = TEST_TRACE_MARKER.length / 2;
const INBOX_BYTES = 4;

function randomHex(bytes: number): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString('hex');
}

export const newInboxId = (): string => randomHex(INBOX_BYTES);

export function newTestSpan(inbox: string): { traceId: string; spanId: string } {
  return { traceId: TEST_TRACE_MARKER + inbox + randomHex(16 - MARKER_BYTES - INBOX_BYTES), spanId: randomHex(8) };
}

export const isTestTrace = (traceId: string): boolean => traceId.startsWith(TEST_TRACE_MARKER);

/** For a trace id where it lies on the wire. */
export function isTestTraceAt(bytes: Buffer, position: number): boolean {
  return bytes.readUIntBE(position, MARKER_BYTES) === MARKER_VALUE;
}

/** Undefined for a trace that is not a test. */
export function inboxOf(traceId: string): string | undefined {
  return isTestTrace(traceId) ? traceId.slice(2 * MARKER_BYTES, 2 * (MARKER_BYTES + INBOX_BYTES)) : undefined;
}
