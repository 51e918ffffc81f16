import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../scripts/postgres/server.ts';
import { checkInvariants } from '../faults/invariants.ts';
import { killRounds, startRig } from '../faults/rig.ts';

test('three sidecars and the PostgreSQL that they share are killed under load, and lose nothing', async () => {
  const postgres = await startPostgres();
  onTestFinished(() => postgres.remove());
  const rig = await startRig({ replicas: 3, config: { store: { url: postgres.url } } });
  const { storeKills } = await killRounds(rig, 8, { postgres });
  const { turns, outcomes } = await checkInvariants(rig);
  expect(storeKills).toBeGreaterThan(0);
  expect(outcomes).toEqual({ scored: 2 * turns });
});
