import { setTimeout } from 'node:timers/promises';
import { logs, trace } from '@opentelemetry/api';
import * as clients from './clients.mjs';
import * as frameworks from './frameworks.mjs';
import { main } from './harness.mjs';

const ask = { ...clients, ...frameworks }[process.argv[2]];

await main(
  (step) => ask(step),
  async () => {
    await setTimeout(150); // Some libraries end their spans in the background.
    await trace.getTracerProvider().getDelegate().forceFlush();
    await logs.getLoggerProvider().forceFlush?.();
    await setTimeout(150); // OpenLIT keeps its logger to itself.
  },
);
process.exit();
