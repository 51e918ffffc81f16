import type { RunItem } from '../../api/evals-shapes.ts';
import { BLANK_ANSWER } from '../../api/run-coverage.ts';
import { turnFromRow, withColumns } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';
import { api } from '../api.ts';
import { marksOf, ResultList } from '../conversation/scores.tsx';
import { LongText } from '../conversation/text.tsx';
import { contentOfTurn, Transcript } from '../conversation/transcript.tsx';
import { href, omit, type Page, type Screen } from '../page.ts';
import { StatusBadge } from '../parts/figures.tsx';
import { Facts, Heading, Notice, Panel, type Fact } from '../parts/layout.tsx';

/** The row as the evaluators saw it: with the target's answer, where the run had a target. */
export function turnOfItem({ datasource_item, sample }: RunItem): Turn {
  const asked = turnFromRow(datasource_item);
  if (!sample) return asked;
  const { output_text: response = null, ...more } = sample;
  return withColumns({ ...asked, steps: [], toolCalls: [] }, { response, ...more });
}

function columnFact([name, value]: [string, unknown]): Fact {
  if (typeof value !== 'string') return [name, <LongText text={JSON.stringify(value)} />];
  return [
    name,
    name.endsWith('trace_id') ? (
      <a href={href(['traces', value])}>
        <code>{value}</code>
      </a>
    ) : (
      <LongText text={value} />
    ),
  ];
}

/** A row that was opened from a comparison has that comparison's `candidate` and `baseline` in its address. */
export async function itemView({ params: [runId, itemId], query }: Page): Promise<Screen> {
  const [run, item] = await Promise.all([api.getRun({ run: runId! }), api.getRunItem({ run: runId!, item: itemId! })]);
  const turn = turnOfItem(item);
  const fields = Object.entries(turn.fields).map(columnFact);
  const results = item.results.map((result) => ({ ...result, explanation: result.reason, details: result.properties }));
  const { candidate, baseline } = query;
  const back: [string, string] =
    candidate && baseline
      ? ['Comparison', href(['runs', candidate, 'compare', baseline], omit(query, ['candidate', 'baseline']))]
      : [run.name, href(['runs', run.id], query)];
  const title = `Row ${item.id}`;
  const content = (
    <>
      <Heading
        title={[title, ' ', <StatusBadge status={item.status} />]}
        back={back}
        note={candidate && (run.id === candidate ? 'In the candidate.' : 'In the baseline.')}
      />
      {item.blank_answer && (
        <Notice tone="bad" title={BLANK_ANSWER}>
          That fails the row, whatever its scores.
        </Notice>
      )}
      <div class="detail">
        <div class="stack">
          <Transcript
            content={contentOfTurn(turn)}
            isJoined={run.data_source.evaluation_level === 'conversation'}
            marks={marksOf(results)}
          />
          {fields.length > 0 && (
            <Panel title="Other columns">
              <Facts pairs={fields} />
            </Panel>
          )}
        </div>
        <Panel title="Scores" kind="scores">
          <ResultList results={results} />
        </Panel>
      </div>
    </>
  );
  return { title, content };
}
