import type { Run, RunItem } from '../../api/evals-shapes.ts';
import { describeCoverage, describeJudgeUse, poorlyCovered } from '../../api/run-coverage.ts';
import { isActive } from '../../api/task-status.ts';
import { api } from '../api.ts';
import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';
import { href, pick, type Page, type Screen } from '../page.ts';
import {
  empty,
  heading,
  link,
  notice,
  option,
  pager,
  panel,
  rate,
  resultBadges,
  segmented,
  select,
  statusBadge,
  table,
  tile,
} from '../parts.ts';
import { reasonText } from '../reasons.ts';
import { exchange } from '../turns/turns.ts';
import { turnOfItem } from './item.ts';
import { runBadge, runSource } from './runs.ts';

const PREVIEW_LENGTH = 240;

function summary(run: Run): Child {
  const { result_counts: counts, progress, usage, finished_at, created_at } = run;
  const took = finished_at ? `in ${format.duration(Date.parse(finished_at) - Date.parse(created_at))}` : 'so far';
  const of = progress.total !== null && progress.total !== progress.done ? ` of ${format.count(progress.total)}` : '';
  return h(
    'dl.tiles',
    {},
    tile(
      'Pass rate',
      format.percent(run.pass_rate),
      run.interval ? `95% interval ${format.interval(run.interval)}` : 'nothing was scored',
    ),
    tile('Rows', format.count(progress.done) + of, took),
    tile(
      'Failed',
      format.count(counts.failed),
      `${format.count(counts.passed)} passed, ${format.count(counts.skipped)} skipped`,
    ),
    tile(
      'Coverage',
      format.percent(run.coverage),
      `${format.count(counts.errored)} errored, ${format.count(run.partly_scored)} partly scored`,
      run.coverage === 1 ? 'plain' : 'warn',
    ),
    tile(
      'Judge tokens',
      format.compact(usage.input_tokens + usage.output_tokens),
      usage.input_tokens > 0
        ? `${format.compact(usage.output_tokens)} of them output`
        : (describeJudgeUse(run) ?? 'no tokens were spent'),
    ),
  );
}

function evaluators({ per_testing_criteria_results: criteria, unscored }: Run): Child {
  const columns = [
    'Evaluator.main',
    'Pass rate',
    'Mean.number',
    'Passed.number',
    'Failed.number',
    'Errored.number',
    'Skipped.number',
    'Coverage.number',
  ];
  const rows = criteria.map((each) => [
    each.testing_criteria,
    rate(each),
    format.score(each.mean),
    ...[each.passed, each.failed, each.errored, each.skipped].map(format.count),
    format.percent(each.coverage),
  ]);
  const reasons = unscored.map(({ status, code, count, example }) => [
    [reasonText(code), h('div.line.muted', { title: example }, example)],
    statusBadge(status),
    format.count(count),
  ]);
  return h(
    'div.stack',
    {},
    panel('Evaluators', table(columns, rows)),
    reasons.length > 0 &&
      panel('Results without a score', table(['Reason.main', 'Outcome', 'Results.number'], reasons)),
  );
}

function itemRow(item: RunItem): Child[] {
  const { query, response } = turnOfItem(item);
  const to = href(['runs', item.run_id, 'items', item.id]);
  return [
    exchange(to, query?.slice(0, PREVIEW_LENGTH) || `Row ${item.id}`, response?.slice(0, PREVIEW_LENGTH)),
    [item.blank_answer && statusBadge('failed', 'blank answer'), resultBadges(item.results)],
    item.id,
  ];
}

export async function runView({ params, query }: Page): Promise<Screen> {
  const run = await api.getRun({ run: params[0]! });
  const [rows, siblings] = await Promise.all([
    api.listRunItems({ run: run.id, ...pick(query, ['status', 'after']) }),
    api.listRuns({ eval: run.eval_name }),
  ]);
  const others = siblings.items
    .filter(({ id }) => id !== run.id)
    .map(({ id, name, created_at, pass_rate }) =>
      option(id, `${name} (${format.percent(pass_rate)}, ${format.moment(Date.parse(created_at))})`),
    );
  const compare = (baseline: string): void => void (location.hash = href(['runs', run.id, 'compare', baseline]));
  const here = (status?: string, after?: string): string => href(['runs', run.id], { status, after });
  const statuses = ['Failed', 'Errored', 'Skipped', 'Passed'].map((text): [string, string, boolean] => {
    const status = text.toLowerCase();
    return [text, here(status), query.status === status];
  });
  const content = [
    heading([run.name, ' ', runBadge(run)], {
      back: link(href(['runs']), '← Runs'),
      note: [`${runSource(run)} · ${format.moment(Date.parse(run.created_at))} · `, h('code', {}, run.id)],
      tools: others.length > 0 && select('Compare with', '', [option('', 'Compare with…'), others], compare),
    }),
    h(
      'div.notices',
      {},
      run.error && notice('bad', run.error.message, run.error.suggestion),
      run.blank_answers > 0 && notice('bad', `${format.plural(run.blank_answers, 'row')} failed for a blank answer.`),
      poorlyCovered(run).map((figures) => notice('warn', 'Too few rows were scored.', describeCoverage(figures))),
      run.notes.map((note) => notice('info', 'Note:', note)),
    ),
    summary(run),
    query.after === undefined && evaluators(run),
    h(
      'header.heading',
      {},
      h('h2', {}, 'Rows'),
      segmented('Outcome', [['All', here(), query.status === undefined], ...statuses]),
    ),
    rows.count > 0
      ? h(
          'section.panel.list',
          {},
          table(['Request and answer.main', 'Results.results', 'Row.number'], rows.items.map(itemRow)),
        )
      : empty(query.status ? `No row has ${query.status}` : 'No row has been scored'),
    pager(
      query.after !== undefined && here(query.status),
      rows.continuation_token !== null && here(query.status, rows.continuation_token),
      ['First', 'Next'],
    ),
  ];
  return { title: run.name, content, isLive: isActive(run) };
}
