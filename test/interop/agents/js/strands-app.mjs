import { main } from './harness.mjs';
import { ask } from './strands-agent.mjs';

await main(ask);
