import type { Webhook } from '../config/sections/alerts.ts';
import type { Alert } from './monitor.ts';

/** An alert with its links. It holds names and numbers only: a chat channel is no place for users' conversations. */
export interface Notice extends Alert {
  dashboard: string;
  /** Links to recent failing turns. */
  examples: string[];
  /** Where the failures concentrate, as sentences. Absent from what 0.1.0 saved. */
  findings?: string[];
}

const HEADLINES: Record<Alert['kind'], string> = {
  quality_fell: 'Quality fell',
  outbreak: 'One kind of turn is failing',
  evaluator_failing: 'An evaluator is failing',
  coverage_low: 'Many turns cannot be scored',
  traffic_stopped: 'Traffic stopped',
  judge_failing: 'The judge is failing',
  over_budget: 'The judge budget is too small',
  export_failing: 'An exporter is failing',
  store_failing: 'Results cannot be stored',
  schedule_failing: 'A scheduled eval is failing',
};

function titleOf({ kind, state, evalName, evaluator, subject }: Notice): string {
  const name = subject ?? (evaluator === null ? evalName : `${evalName} / ${evaluator}`);
  return `${state === 'recovered' ? 'Recovered: ' : ''}${HEADLINES[kind]} (${name})`;
}

const linesOf = ({ text, findings = [] }: Notice): string[] => [text, ...findings];

function linksOf({ dashboard, examples }: Notice): { title: string; url: string }[] {
  return [
    { title: 'Dashboard', url: dashboard },
    ...examples.map((url, index) => ({ title: `Failing turn ${index + 1}`, url })),
  ];
}

function slack(notice: Notice): object {
  const escape = (text: string): string =>
    text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const text = `${titleOf(notice)}\n${linesOf(notice).join('\n')}`;
  const links = linksOf(notice).map(({ title, url }) => `<${escape(url)}|${title}>`);
  return {
    text: escape(text),
    mrkdwn: false,
    blocks: [
      { type: 'section', text: { type: 'plain_text', text: escape(text), emoji: false } },
      { type: 'section', text: { type: 'mrkdwn', text: links.join('  ') } },
    ],
  };
}

function teams(notice: Notice): object {
  // A TextRun, unlike a TextBlock, does not read its text as Markdown.
  const line = (text: string, weight: string): object => ({
    type: 'RichTextBlock',
    inlines: [{ type: 'TextRun', text, weight }],
  });
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.4',
    body: [line(titleOf(notice), 'Bolder'), ...linesOf(notice).map((text) => line(text, 'Default'))],
    actions: linksOf(notice).map((link) => ({ type: 'Action.OpenUrl', ...link })),
  };
  const card = { contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content };
  return { type: 'message', attachments: [card] };
}

function json(notice: Notice): object {
  const { kind, state, evalName, evaluator, cause = null, text, time, dashboard, examples, findings = [] } = notice;
  return {
    kind,
    state,
    eval: evalName,
    evaluator,
    cause,
    title: titleOf(notice),
    message: text,
    findings,
    time: new Date(time).toISOString(),
    dashboard,
    examples,
  };
}

export const FORMATS: Record<Webhook['format'], (notice: Notice) => object> = { json, slack, teams };
