// Compares what `turnmark inspect` finds in a folder from capture.ts with what the scripts sent. Build first.
//   node test/interop/survey/score.ts FOLDER
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readRecords, type Signal } from '../../support/otlp.ts';

const folder = process.argv[2];
const { bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const printed = execFileSync(process.execPath, [bin.turnmark, 'inspect', folder, '-o', 'json'], {
  encoding: 'utf8',
  maxBuffer: Infinity,
  stdio: ['ignore', 'pipe', 'ignore'],
});
const found: any[] = JSON.parse(printed);
const score = { turns: 0, right: 0, rightTexts: 0, scoredOnWrongText: 0 };

const comparable = (key: string, value: any) =>
  key === 'context'
    ? value.toSorted()
    : key === 'tool_definitions'
      ? value.map((tool: any) => tool.name ?? tool)
      : value;

for (const file of globSync(join(folder, '**/expected.json')).toSorted()) {
  const expected: any[] = JSON.parse(readFileSync(file, 'utf8')).turns;
  const records = globSync(join(dirname(file), '*.pb')).flatMap((body) =>
    readRecords(body.split('.').at(-2) as Signal, readFileSync(body)),
  );
  const turns = found.filter((turn) => records.some(({ traceId }) => traceId === turn.trace_id));
  score.turns += expected.length;
  score.scoredOnWrongText += turns.filter(
    (turn) =>
      turn.scorable && !expected.some(({ query, response }) => query === turn.query && response === turn.response),
  ).length;
  // A turn too many or too few makes every turn of the scenario wrong.
  if (turns.length !== expected.length) {
    console.log(`${dirname(file)}: ${turns.length} turns, not ${expected.length}`);
    continue;
  }
  for (const [at, turn] of expected.entries()) {
    const wrong = Object.keys(turn).filter(
      (key) => !isDeepStrictEqual(comparable(key, turn[key]), comparable(key, turns[at][key])),
    );
    if (wrong.length === 0) score.right++;
    else console.log(`${dirname(file)}: ${wrong.join(', ')}`);
    if (!wrong.some((key) => ['query', 'response', 'scorable'].includes(key))) score.rightTexts++;
  }
}
console.log(score);
