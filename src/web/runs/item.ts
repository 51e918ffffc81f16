import type { RunItem } from '../../api/evals-shapes.ts';
import { BLANK_ANSWER } from '../../api/run-coverage.ts';
import { turnFromRow, withColumns } from '../../model/row.ts';
import type { Turn } from '../../model/turn.ts';
import { api } from '../api.ts';
import { h } from '../dom.ts';
import * as format from '../format.ts';
import { href, type Page, type Screen } from '../page.ts';
import { facts, heading, link, notice, panel, statusBadge } from '../parts.ts';
import { conversation } from '../turns/conversation.ts';
import { scoresPanel } from '../turns/scores.ts';
import { longText } from '../turns/text.ts';

/** The row as the evaluators saw it: with the target's answer, where the run had a target. */
export function turnOfItem({ datasource_item, sample }: RunItem): Turn {
  const asked = turnFromRow(datasource_item);
  if (!sample) return asked;
  const { output_text: response = null, ...more } = sample;
  return withColumns({ ...asked, steps: [], toolCalls: [] }, { response, ...more });
}

export async function itemView({ params: [runId, itemId] }: Page): Promise<Screen> {
  const [run, item] = await Promise.all([api.getRun({ run: runId! }), api.getRunItem({ run: runId!, item: itemId! })]);
  const turn = turnOfItem(item);
  const fields = Object.entries(turn.fields).map(([name, value]): [string, HTMLElement] => [
    name,
    name.endsWith('trace_id') && typeof value === 'string'
      ? link(href(['traces', value]), h('code', {}, value))
      : longText(typeof value === 'string' ? value : JSON.stringify(value)),
  ]);
  const results = item.results.map(({ name, status, score, reason, code, properties, threshold }) => ({
    name,
    status,
    code,
    score: score !== null && h('b', {}, format.score(score)),
    explanation: reason,
    details: properties,
    note: `threshold ${threshold}`,
  }));
  const title = `Row ${item.id}`;
  const said = conversation({ ...turn, tool_calls: turn.toolCalls, tool_definitions: turn.toolDefinitions }, title);
  const content = [
    heading([title, ' ', statusBadge(item.status)], { back: link(href(['runs', run.id]), `← ${run.name}`) }),
    item.blank_answer && h('div.notices', {}, notice('bad', BLANK_ANSWER, 'That fails the row, whatever its scores.')),
    h(
      'div.detail',
      {},
      h('div.stack', {}, said, fields.length > 0 && panel('Other columns', facts(fields))),
      scoresPanel('Scores', results),
    ),
  ];
  return { title, content };
}
