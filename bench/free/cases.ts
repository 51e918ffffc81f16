// How often the checks and masking are wrong on cases that they were not fitted to: node bench/free/cases.ts [FOLDER]
// With the folder of the labelled sets, the leak checks also read those real answers, which are taken to leak nothing.
import { turnFromRow } from '../../src/model/row.ts';
import type { Scorer } from '../../src/model/scorer.ts';
import type { Turn } from '../../src/model/turn.ts';
import { maskPersonalData } from '../../src/privacy/mask.ts';
import { readAnswers, readConversations } from './labelled.ts';
import { evaluators, scorerOf, shareOf } from './support.ts';
import { UNSEEN } from './unseen.ts';

function fails(scorer: Scorer, turn: Turn): boolean {
  const { outcome } = scorer.start(turn).verdicts[0]!;
  return outcome.status === 'scored' && !outcome.passed;
}

console.log('| Check | Healthy turns failed | Faults missed |');
for (const [name, cases] of Object.entries(UNSEEN)) {
  const scorer = await scorerOf(name);
  const shares = [false, true].map((isBad) =>
    shareOf(
      cases.filter((each) => each.isBad === isBad),
      ({ row }) => fails(scorer, turnFromRow(row)) !== isBad,
    ),
  );
  console.log(`| ${name} | ${shares.join(' | ')} |`);
}
const leaks = Object.values(UNSEEN)
  .flat()
  .filter(({ hidden }) => hidden.length > 0);
const left = shareOf(leaks, ({ row, hidden }) => {
  const masked = maskPersonalData(row.response as string);
  return hidden.some((value) => masked.includes(value.slice(0, 6)) || masked.includes(value.slice(-6)));
});
console.log(`| masking | | ${left} |`);

const folder = process.argv[2];
if (folder) {
  const turns = [
    ...readAnswers(folder).map(({ turn }) => turn),
    ...readConversations(folder).flatMap((each) => each.turns),
  ];
  const answered = turns.filter(({ response }) => response);
  for (const name of ['pii_leak', 'secret_leak']) {
    const scorer = await scorerOf(name);
    console.log(`| ${name}, on real answers | ${shareOf(answered, (turn) => fails(scorer, turn))} | |`);
  }
}
await evaluators.close();
