import { createRequire } from 'node:module';
import { chatLoop, KEY, main } from './harness.mjs';

// The instrumentation hooks `require` only.
const { default: createClient, isUnexpected } = createRequire(import.meta.url)('@azure-rest/ai-inference');

await main(
  chatLoop(async (step, body) => {
    const client = createClient(
      step.url,
      { key: KEY },
      { allowInsecureConnection: true, retryOptions: { maxRetries: 0 } },
    );
    const reply = await client.path('/chat/completions').post({ body });
    if (isUnexpected(reply)) throw new Error(reply.body.error.message);
    return reply.body.choices[0].message;
  }),
);
