import type { RunItem } from '../../api/evals-shapes.ts';
import { BLANK_ANSWER } from '../../api/run-coverage.ts';
import type { JsonObject } from '../../model/json.ts';
import { turnFromRow, withColumns } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';
import { api } from '../api.ts';
import { marksOf, ResultList, type ShownResult } from '../conversation/scores.tsx';
import { FormattedAnswers, LongText, RawSwitch } from '../conversation/text.tsx';
import { contentOfTurn, Documents, Exchange, Transcript } from '../conversation/transcript.tsx';
import { href, omit, type Child, type Page, type Screen } from '../page.ts';
import { StatusBadge } from '../parts/figures.tsx';
import { Facts, Heading, Notice, Panel, type Fact } from '../parts/layout.tsx';

/** The row as the evaluators saw it: with the target's answer, where the run had a target. */
export function turnOfItem({ datasource_item, sample }: RunItem): Turn {
  const asked = turnFromRow(datasource_item);
  if (!sample) return asked;
  const { output_text: response = null, ...more } = sample;
  return withColumns({ ...asked, steps: [], toolCalls: [] }, { response, ...more });
}

/** Only the trace ids of the dataset's own row can have a live turn. A target's traces are not stored as turns. */
function factsOf({ fields }: Turn, own: JsonObject = {}): Fact[] {
  return Object.entries(fields).map(([name, value]) => {
    if (typeof value !== 'string') return [name, <LongText text={JSON.stringify(value)} />];
    const isLink = name.endsWith('trace_id') && own[name] === value;
    return [
      name,
      isLink ? (
        <a href={href(['traces', value])}>
          <code>{value}</code>
        </a>
      ) : (
        <LongText text={value} />
      ),
    ];
  });
}

function shownResults(results: RunItem['results']): ShownResult[] {
  return results.map((result) => ({ ...result, explanation: result.reason, details: result.properties }));
}

function OtherColumns({ facts }: { facts: Fact[] }): Child {
  return (
    facts.length > 0 && (
      <Panel title="Other columns">
        <Facts pairs={facts} />
      </Panel>
    )
  );
}

function SingleRow({ item, isJoined }: { item: RunItem; isJoined: boolean }): Child {
  const [turn, results] = [turnOfItem(item), shownResults(item.results)];
  return (
    <div class="detail">
      <div class="stack">
        <Transcript content={contentOfTurn(turn)} isJoined={isJoined} marks={marksOf(results)} />
        <OtherColumns facts={factsOf(turn, item.datasource_item)} />
      </div>
      <Panel title="Scores" kind="scores">
        <ResultList results={results} />
      </Panel>
    </div>
  );
}

/** A scripted or simulated conversation, with each turn beside its own scores. */
function ConversationRow({ row, turns, results }: { row: JsonObject } & NonNullable<RunItem['conversation']>): Child {
  const { turns: _script, test_case_description: scenario, ...columns } = row;
  return (
    <FormattedAnswers>
      <RawSwitch />
      {typeof scenario === 'string' && (
        <Panel title="Scenario">
          <LongText text={scenario} />
        </Panel>
      )}
      {turns.map((part, index) => {
        const [turn, own] = [turnFromRow(part.row), shownResults(part.results)];
        return (
          <section class="panel exchange" aria-label={`Turn ${index + 1}`}>
            <header>
              <h2>Turn {index + 1}</h2>
              {part.status && <StatusBadge status={part.status} />}
            </header>
            <div class="detail">
              <div class="conversation">
                <Exchange content={contentOfTurn(turn)} marks={marksOf(own)} isBrief />
                <Documents context={turn.context} opensFew={false} />
                <Facts pairs={factsOf(turn)} />
              </div>
              <div class="verdicts">
                <ResultList results={own} />
              </div>
            </div>
          </section>
        );
      })}
      {results.length > 0 && (
        <Panel title="The whole conversation" kind="scores">
          <ResultList results={shownResults(results)} />
        </Panel>
      )}
      <OtherColumns facts={factsOf(turnFromRow(columns), row)} />
    </FormattedAnswers>
  );
}

/** A row that was opened from a comparison has that comparison's `candidate` and `baseline` in its address. */
export async function itemView({ params: [runId, itemId], query }: Page): Promise<Screen> {
  const [run, item] = await Promise.all([api.getRun({ run: runId! }), api.getRunItem({ run: runId!, item: itemId! })]);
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
      {item.conversation ? (
        <ConversationRow row={item.datasource_item} {...item.conversation} />
      ) : (
        <SingleRow item={item} isJoined={run.data_source.evaluation_level === 'conversation'} />
      )}
    </>
  );
  return { title, content };
}
