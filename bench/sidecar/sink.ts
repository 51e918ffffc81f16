import { RESULT_ID } from '../../src/model/attributes.ts';
import { startServer } from '../../test/support/server.ts';
import { INSTRUMENTATION_KEY } from '../../test/support/sinks.ts';
import { SPAN_MARKER } from './workload.ts';

function occurrences(body: Buffer, text: string): number {
  let count = 0;
  for (let at = body.indexOf(text); at >= 0; at = body.indexOf(text, at + 1)) count++;
  return count;
}

/** Takes OTLP and Application Insights requests, and counts the workload's spans and the result records in them. */
export async function startSink() {
  const sink = {
    spans: 0,
    results: 0,
    isDown: false,
    onResults: undefined as ((path: string, body: Buffer) => void) | undefined,
  };
  const server = await startServer((request, body, response) => {
    if (sink.isDown) return response.writeHead(503).end();
    const [spans, results] = [occurrences(body, SPAN_MARKER), occurrences(body, RESULT_ID)];
    sink.spans += spans;
    sink.results += results;
    if (results > 0) sink.onResults?.(request.url!, body);
    if (!request.url!.endsWith('/track'))
      return response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
    const items = occurrences(body, '"baseType"');
    return response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ itemsReceived: items, itemsAccepted: items, errors: [] }));
  });
  return Object.assign(sink, server, {
    connectionString: `InstrumentationKey=${INSTRUMENTATION_KEY};IngestionEndpoint=${server.url}`,
  });
}

export type Sink = Awaited<ReturnType<typeof startSink>>;
