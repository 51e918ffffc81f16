import { afterAll, beforeAll } from 'vitest';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import { insightsContract } from '../insights/insights-contract.ts';
import { storeSection } from '../support/stores.ts';

let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres()));
afterAll(() => postgres.remove());

insightsContract(() => storeSection(postgres.url));
