import { main } from './harness.mjs';
import { askOpenAI } from './openai-client.mjs';

await main(askOpenAI());
