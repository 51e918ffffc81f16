import { insightsContract } from './insights-contract.ts';

insightsContract(() => undefined);
