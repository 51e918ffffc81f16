import type { TurnDetail, TurnResult } from '../../api/dashboard-shapes.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { href, type Page, type Query, type Screen } from '../page.ts';
import { command, empty, facts, heading, link, notice, panel, toast } from '../parts.ts';
import { reasonText } from '../reasons.ts';
import { askForDataset } from './add-to-dataset.ts';
import { conversation } from './conversation.ts';
import { scoresPanel, type ShownResult } from './scores.ts';
import { turnFilter } from './turns.ts';

const LEVELS = { turn: 'Turn', conversation: 'Conversation', operation: 'Model call' };

/** Pressing the mark that is set takes it back. */
function markButtons(turn: number, { id: result_id, name, mark: current }: TurnResult, { act }: Page): Child {
  const button = (mark: 'right' | 'wrong', text: string): Child => {
    const toggle = (): Promise<unknown> =>
      mark === current ? api.deleteLabel({ result_id }) : api.putLabel({ turn, result_id, mark });
    return h('button', { 'aria-pressed': mark === current, onclick: () => act(toggle) }, text);
  };
  const props = { role: 'group', 'aria-label': `Is the verdict of ${name} right?` };
  return h(
    'div.marking',
    {},
    'Verdict is',
    h('div.segmented.small', props, button('right', 'Right'), button('wrong', 'Wrong')),
  );
}

function shownResult(turn: TurnDetail, result: TurnResult, page: Page): ShownResult {
  const { score, scale, judge_model, probability, details } = result;
  const isGraded = scale.type !== 'boolean';
  const note = [
    isGraded && `passes at ${scale.direction === 'increase' ? '≥' : '≤'} ${scale.threshold}`,
    judge_model,
    probability < 1 && `sampled at ${format.percent(probability)}`,
  ];
  return {
    ...result,
    details,
    score: score !== null && isGraded && [h('b', {}, format.score(score)), ` / ${scale.max}`],
    note: note.filter(Boolean).join(' · '),
    actions: score !== null && turn.content && markButtons(turn.id, result, page),
  };
}

function about(turn: TurnDetail): Child {
  const filtered = (key: 'service_name' | 'agent_name' | 'agent_version' | 'model'): Child =>
    turn[key] && link(href(['turns'], { [key]: turn[key] }), turn[key]);
  return panel(
    'About this turn',
    facts([
      ['Service', filtered('service_name')],
      ['Agent', turn.agent_name !== turn.service_name && filtered('agent_name')],
      ['Agent version', filtered('agent_version')],
      ['Model', filtered('model')],
      ['Took', turn.duration_ms !== null && format.duration(turn.duration_ms)],
      ['Finish reason', turn.finish_reason],
      ['Conversation', turn.conversation_id && h('code', {}, turn.conversation_id)],
      ['Trace', link(href(['traces', turn.trace_id]), h('code', {}, turn.trace_id))],
      ['Span', h('code', {}, turn.span_id)],
    ]),
  );
}

function withoutText({ results, trace_id }: TurnDetail): Child {
  return results.length > 0
    ? empty(
        'The text is past retention',
        h(
          'p',
          {},
          'Conversations and explanations are kept for ',
          h('code', {}, 'retention.max_age'),
          '. Scores stay longer.',
        ),
      )
    : empty(
        'No eval selected this turn',
        h('p', {}, 'So its text was not stored. This command says why:'),
        command(`turnmark explain ${trace_id}`),
      );
}

async function openOlder(id: number, filter: Query): Promise<void> {
  const [older] = (await api.listTurns({ ...filter, after: id, limit: 1 })).items;
  if (older) location.hash = href(['turns', older.id], filter);
  else toast('This is the oldest turn in the list.');
}

export async function turnView(page: Page): Promise<Screen> {
  const turn = await api.getTurn({ turn: Number(page.params[0]) });
  const { id, content, results, skip } = turn;
  const filter = turnFilter(page.query);
  const title = `${LEVELS[turn.level]} ${id}`;
  const tools = [
    content && h('button.button', { onclick: () => page.act(() => askForDataset(turn)) }, 'Add to dataset'),
    h('button.button', { onclick: () => page.act(() => openOlder(id, filter)) }, 'Older →'),
  ];
  const scores = [...Map.groupBy(results, (result) => result.eval)].map(([name, ofEval]) =>
    scoresPanel(
      ['Scores ', h('span.muted', {}, name)],
      ofEval.map((result) => shownResult(turn, result, page)),
    ),
  );
  return {
    title,
    content: [
      heading(title, {
        back: link(href(['turns'], filter), '← Turns'),
        note: `${turn.service_name} · ${format.moment(turn.received_at)}`,
        tools,
      }),
      h('div.notices', {}, skip && notice('warn', `${reasonText(skip.reason)}.`, skip.detail)),
      h(
        'div.detail',
        {},
        content ? conversation(content, `turn ${id}`) : withoutText(turn),
        h('div.stack', {}, scores, about(turn)),
      ),
    ],
    isLive: results.some(({ status }) => status === 'pending'),
  };
}
