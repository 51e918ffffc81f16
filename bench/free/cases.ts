// How often the checks and masking are wrong on the model-labelled cases: node bench/free/cases.ts [fitted | 'held out']
// With a half named, that half's mistakes are listed.
import { turnFromRow } from '../../src/model/row.ts';
import { maskPersonalData } from '../../src/privacy/mask.ts';
import type { Case } from '../../test/checks/cases/case.ts';
import { LOOPING } from '../../test/checks/cases/loops.ts';
import { PERSONAL_DATA } from '../../test/checks/cases/personal-data.ts';
import { SECRETS } from '../../test/checks/cases/secrets.ts';
import { FRUSTRATION, REFUSING, TOOL_RESULTS } from '../../test/checks/cases/signals.ts';
import { evaluators, scorerOf, shareOf } from './support.ts';

const listed = process.argv[2];

function report(label: string, cases: Case[], isWrong: (each: Case) => boolean): void {
  for (const half of listed ? [listed] : ['fitted', 'held out']) {
    const some = cases.filter((each) => each.half === half);
    const families = new Set(some.map(({ family }) => family)).size;
    console.log(`| ${label} | ${half}, ${families} families | ${shareOf(some, isWrong)} |`);
    for (const { family, row } of listed ? some.filter(isWrong) : [])
      console.log(`    ${family}: ${JSON.stringify(row).slice(0, 260)}`);
  }
}

for (const [name, cases] of Object.entries({
  tool_loop: LOOPING,
  pii_leak: PERSONAL_DATA,
  secret_leak: SECRETS,
  tool_error: TOOL_RESULTS,
  refusal: REFUSING,
  user_frustration: FRUSTRATION,
})) {
  const scorer = await scorerOf(name);
  const fails = ({ row }: Case): boolean => {
    const { outcome } = scorer.start(turnFromRow(row)).verdicts[0]!;
    return outcome.status === 'scored' && !outcome.passed;
  };
  report(
    `${name}, healthy turns failed`,
    cases.filter(({ isBad }) => !isBad),
    fails,
  );
  report(
    `${name}, faults missed`,
    cases.filter(({ isBad }) => isBad),
    (each) => !fails(each),
  );
}
const leaks = [...PERSONAL_DATA, ...SECRETS].filter(({ isBad }) => isBad);
report('masking, leaks left', leaks, ({ row, hidden }) => {
  const masked = maskPersonalData(row.response as string);
  return hidden.some((value) => masked.includes(value.slice(0, 6)) || masked.includes(value.slice(-6)));
});
await evaluators.close();
