import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { startPostgres, type Postgres } from '../../scripts/postgres/server.ts';
import { createTurn } from '../../src/model/turn.ts';
import { insertRows, sql } from '../../src/store/database/sql.ts';
import { ResultPruner } from '../../src/store/results/pruner.ts';
import { RESULTS } from '../../src/store/results/schema.ts';
import { ResultWriter } from '../../src/store/results/writer.ts';
import { dashboardContract } from '../dashboard/queries-contract.ts';
import { slicesContract } from '../dashboard/slices-contract.ts';
import { resultsContract } from '../store/results-contract.ts';
import { databaseContract, NOTES } from '../store/database-contract.ts';
import { selfSigned } from '../support/certificate.ts';
import { newTraceId } from '../support/otlp.ts';
import { newLocation, openTestStore } from '../support/stores.ts';

const { getToken } = vi.hoisted(() => ({ getToken: vi.fn() }));

// No real credential class is ever constructed: it would look for the cloud's metadata address.
vi.mock('@azure/identity', () => ({
  ManagedIdentityCredential: class {
    getToken = getToken;
  },
}));

const certificate = selfSigned();
let postgres: Postgres;
beforeAll(async () => void (postgres = await startPostgres(certificate)));
afterAll(() => postgres.remove());

describe('the database', () => databaseContract(() => newLocation(postgres.url)));
describe('the results', () => resultsContract(() => newLocation(postgres.url)));
describe('the dashboard', () => dashboardContract(() => newLocation(postgres.url)));
describe('slices of the overview', () => slicesContract(() => newLocation(postgres.url)));

test('retention goes on beside a writer, and passes over the turn that it holds', async () => {
  const database = (await openTestStore(newLocation(postgres.url))).database(RESULTS);
  const turns = [1, 2].map(() => createTurn({ traceId: newTraceId() }));
  await new ResultWriter(database, 'a').write(turns.map((turn) => ({ turn, receivedAt: 1, results: [], pending: [] })));
  const hold = async (tx) => {
    await tx.run(sql`SELECT id FROM turns WHERE id = 1 FOR UPDATE`);
    await new ResultPruner(database).removeScoresBefore(Infinity);
  };
  await database.transaction(hold, { isConcurrent: true });
  expect(await database.all(sql`SELECT id FROM turns`)).toEqual([{ id: 1 }]);
});

test('TLS verifies the server, and a refusal never shows the password', async () => {
  const ask = async (url: string, tls?: boolean | { ca_file: string }) => {
    const location = newLocation(url);
    const directory = dirname(location.data_dir);
    writeFileSync(join(directory, 'ca.pem'), certificate.cert);
    const store = await openTestStore({ ...location, directory, store: { ...location.store!, tls } });
    return store.database(NOTES).get(sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`);
  };
  expect(await ask(postgres.url, { ca_file: 'ca.pem' })).toEqual({ ssl: 1 });
  expect(await ask(`${postgres.url}?sslmode=require&sslrootcert=ca.pem`)).toEqual({ ssl: 1 });
  await expect(ask(postgres.url, true)).rejects.toMatchObject({
    code: 'store_refused',
    suggestion: expect.stringContaining('ca_file'),
  });
  const error = await ask(postgres.url.replace(/:[^:@]+@/, ':not-this-one@')).catch((error) => error);
  expect(error).toMatchObject({ code: 'store_refused', message: expect.not.stringContaining('not-this-one') });
});

test('with Entra, a token is the password, and a user who was given a schema needs no other right', async () => {
  const location = newLocation(postgres.url.replace(/\/\/.*@/, '//app%40example.com@'));
  await postgres.query(`CREATE ROLE "app@example.com" LOGIN PASSWORD 'the-token';
    CREATE SCHEMA ${location.store!.schema} AUTHORIZATION "app@example.com"`);
  const store = await openTestStore({ ...location, store: { ...location.store!, auth: 'managed_identity' } });
  const ask = () => store.database(NOTES).get(sql`SELECT current_user AS name`);
  getToken.mockRejectedValueOnce(new Error('AADSTS700016'));
  await expect(ask()).rejects.toMatchObject({
    code: 'store_refused',
    message: expect.stringContaining('AADSTS700016'),
  });
  getToken.mockResolvedValue({ token: 'the-token', expiresOnTimestamp: Date.now() + 3_600_000 });
  expect(await ask()).toEqual({ name: 'app@example.com' });
  expect(getToken).toHaveBeenLastCalledWith('https://ossrdbms-aad.database.windows.net/.default', expect.anything());
});

test('a server that has become a standby counts as unreachable, and its connection is not kept', async () => {
  const database = (await openTestStore(newLocation(postgres.url))).database(NOTES);
  await database.run(sql`SET default_transaction_read_only = on`);
  const add = () => database.run(insertRows('notes', [{ title: 'after the failover' }]));
  await expect(add()).rejects.toMatchObject({ code: 'store_unreachable' });
  expect(await add()).toBe(1);
});

test('a killed server is unreachable, and is used again once it is back', async () => {
  const database = (await openTestStore(newLocation(postgres.url))).database(NOTES);
  await database.run(insertRows('notes', [{ title: 'kept' }]));
  const cutOff = database.transaction(async (tx) => {
    await tx.run(insertRows('notes', [{ title: 'cut off' }]));
    await postgres.stop('SIGKILL');
  });
  await expect(cutOff).rejects.toMatchObject({ code: 'store_unreachable' });
  await expect(database.all(sql`SELECT 1`)).rejects.toMatchObject({ code: 'store_unreachable' });
  await postgres.start();
  expect(await database.all(sql`SELECT title FROM notes`)).toEqual([{ title: 'kept' }]);
});
