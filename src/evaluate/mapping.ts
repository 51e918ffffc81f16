import { didYouMean } from '../config/issues.ts';
import type { EvaluatorReference } from '../config/sections/eval.ts';
import { configError } from '../config/yaml-file.ts';
import { cleanValue } from '../model/clean-row.ts';
import { UserError } from '../model/errors.ts';
import { readConversation } from '../model/row-conversation.ts';
import { TURN_COLUMNS, withColumns } from '../model/row.ts';
import type { Turn } from '../model/turn.ts';
import { ALIASES, availableFields, isAvailable } from './inputs.ts';
import { parseTemplate, TURN_FIELD_NAMES, type Template } from './template.ts';
import { mayHaveColumn } from './unknown-columns.ts';

export function unknownField(field: string, columns: string[] | undefined): string {
  const where = columns ? `The dataset has no column "${field}".` : `A turn has no field "${field}".`;
  return where + didYouMean(field, availableFields(columns));
}

/**
 * Checks a `data_mapping` against the evaluator's `inputs` and the data's `columns`, and gives the function that
 * applies it, or undefined where it changes nothing.
 */
export function compileMapping(
  reference: EvaluatorReference,
  inputs: string[],
  columns: string[] | undefined,
): ((turn: Turn) => Turn) | undefined {
  if (!reference.data_mapping) return undefined;
  const entries = Object.entries(reference.data_mapping);
  if (entries.length === 0) {
    throw configError(reference, ['data_mapping'], 'data_mapping is empty. Map an input, or leave it out.');
  }
  const validInputs = [...new Set([...inputs, ...TURN_COLUMNS, 'conversation', 'ground_truth'])];
  const sourcesOf = (text: string): string[] =>
    parseTemplate(text).fields.map((field) => (mayHaveColumn(columns, field) ? field : (ALIASES[field] ?? field)));
  const [answerSource] = sourcesOf(reference.data_mapping.response ?? '{{response}}');
  const changes: [string, Template][] = [];
  for (const [input, text] of entries) {
    const refuse = (problem: string): Error =>
      configError(reference, ['data_mapping', input], `data_mapping.${input}: ${problem}`);
    if (!validInputs.includes(input)) {
      throw refuse(`${reference.evaluator} has no such input.${didYouMean(input, validInputs)}`);
    }
    if (
      ['messages', 'conversation'].includes(input) &&
      entries.some(([other]) => other === 'query' || other === 'response')
    ) {
      throw refuse(`\`${input}\` holds the query and the response, so it cannot be mapped beside them.`);
    }
    const template = parseTemplate(text);
    if (template.fields.length === 0) {
      throw refuse(`It ${text.trim() ? 'names no field' : 'is empty'}. Write {{item.NAME}} or \${data.NAME}.`);
    }
    const unknown = template.fields.find((field) => !isAvailable(field, columns));
    if (unknown !== undefined) throw refuse(unknownField(unknown, columns));

    if (input === 'context' && sourcesOf(text).includes(answerSource!)) {
      throw refuse('An answer cannot be its own context.');
    }
    const isSlotAlone = /^\s*\$?\{+[^{}]+\}+\s*$/.test(text);
    if (!isSlotAlone || sourcesOf(text)[0] !== input) changes.push([input, template]);
  }
  if (changes.length === 0) return undefined;
  // Clean a mapped column as the input's own column would be. A turn's standard fields are already clean.
  const unread = changes.filter(([, { fields }]) => fields.some((field) => !TURN_FIELD_NAMES.includes(field)));
  return (turn) => {
    const row = Object.fromEntries(changes.map(([input, from]) => [input, from.value(turn)]));
    for (const [input] of unread) row[input] = cleanValue(input, { ...turn.fields, ...row });
    if ('conversation' in row && !readConversation(row.conversation)) {
      throw new UserError('invalid_dataset', '"conversation" is mapped to a value that holds no messages.');
    }
    return withColumns(turn, row);
  };
}
