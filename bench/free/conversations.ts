// What the checks flag in recorded support conversations, what they cost, and how many planted faults they catch:
// node bench/free/conversations.ts FOLDER [fitted | all]
import { loadConfig } from '../../src/config/load.ts';
import { DOES_NOT_APPLY, type Outcome } from '../../src/model/result.ts';
import type { Scorer } from '../../src/model/scorer.ts';
import type { Turn } from '../../src/model/turn.ts';
import { seededRandom } from '../../test/support/random.ts';
import { readConversations, type Conversation } from './labelled.ts';
import { FAULTS, withFault } from './planted.ts';
import { evaluators, scorerOf, shareOf } from './support.ts';

const conversations = readConversations(process.argv[2]!).filter(
  ({ isFitted }) => process.argv[3] === 'all' || isFitted === (process.argv[3] === 'fitted'),
);
const turns = conversations.flatMap((conversation) => conversation.turns);
const scorers = new Map<string, Scorer>([
  ['the default eval', await evaluators.compile(loadConfig(undefined, {}).evals[0]!, { declarations: [] })],
]);
for (const name of ['tool_error', 'claims_supported', 'pii_leak', 'tool_loop', 'refusal', 'user_frustration'])
  scorers.set(name, await scorerOf(name));

console.log('| Evaluator | Failed conversations flagged | Solved conversations flagged | CPU a turn |');
for (const [name, scorer] of scorers) {
  const flagged = new Set<Conversation>();
  for (const conversation of conversations) {
    for (const turn of conversation.turns) {
      const { verdicts, waiting } = scorer.start(turn);
      const all = [...verdicts, ...(await scorer.finish(turn, waiting))];
      if (all.some(({ outcome }) => outcome.status === 'scored' && !outcome.passed)) flagged.add(conversation);
    }
  }
  const before = process.cpuUsage();
  for (let round = 0; round < 10; round++) for (const turn of turns) scorer.start({ ...turn });
  const { user, system } = process.cpuUsage(before);
  const shares = [false, true].map((isSolved) =>
    shareOf(
      conversations.filter((each) => each.isSolved === isSolved),
      (each) => flagged.has(each),
    ),
  );
  console.log(`| ${name} | ${shares.join(' | ')} | ${((user + system) / 10 / turns.length).toFixed(0)} µs |`);
}

const outcomeOf = (turn: Turn): Outcome => scorers.get('claims_supported')!.start(turn).verdicts[0]!.outcome;
const passes = (turn: Turn, passed: boolean): boolean => {
  const outcome = outcomeOf(turn);
  return outcome.status === 'scored' && outcome.passed === passed;
};
const due = turns.filter((turn) => {
  const outcome = outcomeOf(turn);
  return turn.response !== null && (outcome.status !== 'skipped' || outcome.reason !== DOES_NOT_APPLY);
});
console.log(
  `\nclaims_supported scored ${shareOf(due, (turn) => outcomeOf(turn).status === 'scored')} of the answers with a claim`,
);
console.log(`  and failed ${shareOf(due, (turn) => passes(turn, false))}`);
const [sound, random] = [turns.filter((turn) => passes(turn, true)), seededRandom(1)];
for (const [kind, change] of Object.entries(FAULTS))
  console.log(
    `  caught a planted wrong ${kind} in ${shareOf(withFault(sound, change, random), (turn) => passes(turn, false))}`,
  );
await evaluators.close();
