import { expect, test } from 'vitest';
import { Mapper } from '../../src/export/app-insights/mapper.ts';
import { setupWarnings } from '../../src/telemetry/setup-warnings.ts';
import { encodeSpans, newTraceId } from '../support/otlp.ts';
import { INSTRUMENTATION_KEY } from '../support/sinks.ts';

test("the warning about a distro's spans names the exporter that forwards them", () => {
  const spans = encodeSpans([{ traceId: newTraceId(), attributes: { '_MS.sampleRate': 25 } }]);
  new Mapper(INSTRUMENTATION_KEY, undefined, 'app_insights/archive').map('traces', spans);
  expect(setupWarnings(Date.now())).toMatchObject([
    { cause: 'sent_twice', subject: 'exporters.app_insights/archive.send' },
  ]);
});
