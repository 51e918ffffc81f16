// Kills the built sidecar at random moments under load, and then checks that nothing was lost or scored twice.
// Usage: npm run soak -- [ROUNDS] [SEED] [--postgres]
// With --postgres, three sidecars share a PostgreSQL that is itself killed now and then.
import { parseArgs } from 'node:util';
import { startPostgres } from '../scripts/postgres/server.ts';
import { checkInvariants } from '../test/faults/invariants.ts';
import { killRounds, startRig } from '../test/faults/rig.ts';
import build from '../test/support/build.ts';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { postgres: { type: 'boolean' } } });
const [rounds = 100, seed = Date.now() % 1e6] = positionals.map(Number);

build();
const postgres = values.postgres ? await startPostgres() : undefined;
const rig = await startRig({ seed, ...(postgres && { replicas: 3, config: { store: { url: postgres.url } } }) });
const startedAt = Date.now();
let pendingAtKills = 0;
try {
  const onRound = (round: number): void => {
    pendingAtKills += rig.inherited;
    if (round % 10 === 0) console.log(`${round} kills, ${rig.turns.length} turns (seed ${seed})`);
  };
  const { storeKills } = await killRounds(rig, rounds, { onRound, postgres });
  const { requests, records, turns, outcomes, repeats } = await checkInvariants(rig);
  console.log('Every invariant holds.');
  console.table({
    kills: rounds,
    'kills of the store': storeKills,
    seconds: Math.round((Date.now() - startedAt) / 1000),
    'requests acknowledged': requests,
    'requests that clients sent again': rig.retries,
    'spans and log records': records,
    turns,
    ...Object.fromEntries(Object.entries(outcomes).map(([outcome, count]) => [`results: ${outcome}`, count])),
    'verdicts pending at the kills': pendingAtKills,
    'judge calls repeated, as their verdict was not yet stored': rig.judge.calls.length - turns,
    'repeated deliveries, over both destinations': repeats,
  });
} finally {
  await rig.close();
  await postgres?.remove();
}
