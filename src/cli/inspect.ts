import { inspectionOf } from '../assemble/inspection.ts';
import { assembleSavedFiles } from '../assemble/saved-files.ts';
import { loadCommandConfig } from '../config/load.ts';
import { describeAnswerSource } from '../model/answer-source.ts';
import type { Turn } from '../model/turn.ts';
import { oneLine } from './layout.ts';
import { print, printJson, printNote, type GlobalOptions } from './output.ts';

const LABEL_WIDTH = 14;
const SHORT_LENGTH = 200;

function describeTurn(turn: Turn, show: (text: string) => string): string {
  const fields: [label: string, text: string | null][] = [
    ['service', turn.serviceName || null],
    ['agent', turn.agentName],
    ['conversation', turn.conversationId],
    ['system', turn.system],
    ['query', turn.query ?? '(missing)'],
    ...turn.context.map((text): [string, string] => ['context', text]),
    ...turn.toolCalls.map(({ name, arguments: args, result }): [string, string] => [
      'tool call',
      `${name}(${JSON.stringify(args)}) -> ${JSON.stringify(result)}`,
    ]),
    ['response', turn.response === '' ? '(empty)' : (turn.response ?? '(missing)')],
    ['found', describeAnswerSource(turn)],
  ];
  const line = (label: string, text: string): string =>
    `  ${label}`.padEnd(LABEL_WIDTH + 2) + text.replaceAll('\n', `\n${' '.repeat(LABEL_WIDTH + 2)}`);
  return [
    `${new Date(turn.startTime).toISOString()}  trace ${turn.traceId}  span ${turn.spanId}`,
    ...fields.flatMap(([label, text]) => (text === null ? [] : line(label, show(text)))),
    ...(turn.skip ? [line('not scorable', `${turn.skip.reason}: ${turn.skip.detail}`)] : []),
  ].join('\n');
}

export async function inspect(paths: string[], options: GlobalOptions & { full?: boolean }): Promise<void> {
  const config = loadCommandConfig(options.config);
  const closed = await assembleSavedFiles(paths, { limits: config.assembly, onNote: printNote });
  const turns = closed.map(({ turn }) => turn);
  if (options.output === 'json') return printJson(turns.map(inspectionOf));
  const show = (text: string): string => (options.full ? text : oneLine(text, SHORT_LENGTH));
  for (const turn of turns) print(`${describeTurn(turn, show)}\n`);
  const scorable = turns.filter(({ skip }) => skip === null).length;
  if (turns.length === 0) print('No turns: these files hold no model call or agent span that Turnmark recognises.');
  else print(`${turns.length} ${turns.length === 1 ? 'turn' : 'turns'}, ${scorable} scorable.`);
}
