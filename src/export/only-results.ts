import { RESULT_ID } from '../model/attributes.ts';
import type { Payload } from '../model/log.ts';
import { decodeLogs, decodeSpans } from '../otlp/decode.ts';
import { createPayload } from '../otlp/payload.ts';
import { splitRequest } from '../otlp/split.ts';

/** What an exporter with `send: results` takes of a payload. Results also arrive as requests, when set-aside files are sent again. */
export function onlyResults(payload: Payload): Payload {
  const { signal, origin } = payload;
  if (origin === 'result') return payload;
  const records =
    signal === 'metrics' || !payload.plain().includes(RESULT_ID)
      ? []
      : (signal === 'traces' ? decodeSpans : decodeLogs)(payload.plain());
  const isResult = records.map(({ attributes }) => RESULT_ID in attributes);
  const items = isResult.filter(Boolean).length;
  const bytes = items > 0 ? splitRequest(signal, payload.plain(), (_, index) => isResult[index]).get(true) : undefined;
  return createPayload({ signal, origin: 'result', items, bytes: bytes ?? Buffer.alloc(0), gzipped: false });
}
