// Reads the public labelled sets. Answers to one source are not independent, so a source is wholly in one half.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import { turnFromRow } from '../../src/model/row.ts';
import type { Turn } from '../../src/model/turn.ts';
import { readRows } from './support.ts';

export interface Answer {
  set: string;
  /** The passages, article or task that it belongs to. */
  group: string;
  isFitted: boolean;
  isBad: boolean;
  /** What the annotators marked, where the set has that. */
  spans: [start: number, end: number][] | undefined;
  turn: Turn;
}

export interface Conversation {
  isFitted: boolean;
  isSolved: boolean;
  turns: Turn[];
}

export const ANSWER_SETS = {
  qa: 'ragtruth/qa.jsonl',
  summaries: 'ragtruth/summary.jsonl',
  chat: 'begin-wow/dev.jsonl',
};

const groupOf = (id: string): string => id.split('/')[1]!;
const isFitted = (id: string): boolean => hash('sha256', groupOf(id), 'buffer')[0]! % 2 === 0;

export function readAnswers(folder: string): Answer[] {
  type Row = { id: string; human: { groundedness: boolean | number }; unsupported_spans?: Answer['spans'] };
  return Object.entries(ANSWER_SETS).flatMap(([set, file]) =>
    readRows<Row>(join(folder, file)).map(({ id, human, unsupported_spans: spans, ...row }) => ({
      set,
      group: groupOf(id),
      isFitted: isFitted(id),
      isBad: !human.groundedness,
      spans,
      turn: turnFromRow(row),
    })),
  );
}

export function readConversations(folder: string): Conversation[] {
  type Row = { id: string; solved: boolean; messages: { role: string; tool_calls?: unknown }[] };
  return readRows<Row>(join(folder, 'tau-airline/conversations.jsonl')).map(({ id, solved, messages }) => ({
    // Tasks have even numbers here, and every second one is fitted.
    isFitted: Number(groupOf(id)) % 4 === 0,
    isSolved: solved,
    turns: messages.flatMap(({ role }, index) => {
      const isLast = role !== 'user' && role !== 'system' && (messages[index + 1]?.role ?? 'user') === 'user';
      return isLast ? [turnFromRow({ messages: messages.slice(0, index + 1) })] : [];
    }),
  }));
}
