import { isObject } from '../model/json.ts';
import { rowMessage } from '../model/row-messages.ts';
import { textMessage, transcriptOf, type Turn } from '../model/turn.ts';

export interface Template {
  /** The names that it reads, without `item.`, `sample.` or `data.`. */
  fields: string[];
  /** The text with each slot filled in, through `quote`. An absent field is empty; a value other than text is JSON. */
  render(turn: Turn, quote?: (text: string, field: string) => string): string;
  /** Like `render`, except that a template of one slot alone gives that field's own value. */
  value(turn: Turn): unknown;
}

const TURN_FIELDS = new Map<string, (turn: Turn) => unknown>([
  ['query', (turn) => turn.query],
  ['response', (turn) => turn.response],
  ['system', (turn) => turn.system],
  // Without an answer, an empty list of calls may only mean that the agent never ran, so it counts as absent.
  ['tool_calls', (turn) => (turn.response === null ? unlessEmpty(turn.toolCalls) : turn.toolCalls)],
  // Many apps export neither of these two. A row that states an empty list has that list among its `fields`.
  ['context', (turn) => unlessEmpty(turn.context)],
  ['tool_definitions', (turn) => unlessEmpty(turn.toolDefinitions)],
  [
    'messages',
    (turn) => [...(turn.system ? [textMessage('system', turn.system)] : []), ...transcriptOf(turn)].flatMap(rowMessage),
  ],
  ['Input', (turn) => turn.query],
  ['System', (turn) => turn.system],
  ['Output', (turn) => turn.response],
  ['output_text', (turn) => turn.response],
  ['output_items', (turn) => transcriptOf({ ...turn, history: [], query: null }).flatMap(rowMessage)],
]);

/** The fields that any turn can have, whatever its source. */
export const TURN_FIELD_NAMES: string[] = [...TURN_FIELDS.keys()];

// Double braces around anything but a name, as in a JSON example, are ordinary text.
const SLOT =
  /\{\{ *((?:item|sample)\.[^{}\n]{0,199}[^{}\s]|[\p{L}_][\p{L}\p{N}_.[\]-]*) *\}\}|\$\{data\.([^{}\n]{1,200})\}/gu;

function unlessEmpty(list: unknown[]): unknown[] | undefined {
  return list.length > 0 ? list : undefined;
}

function stepsOf(path: string): string[] {
  return path.replaceAll(/\[(\d+)\]/g, '.$1').split('.');
}

function childOf(parent: unknown, key: string): unknown {
  if (Array.isArray(parent)) return parent[Number(key)];
  return isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

/** A column, one of the turn's own fields, or a path into either, such as `meta.tags[0]`. Undefined where absent. */
export function fieldOf(turn: Turn, name: string): unknown {
  const whole = childOf(turn.fields, name) ?? TURN_FIELDS.get(name)?.(turn);
  if (whole != null) return whole;
  const [root = '', ...rest] = stepsOf(name);
  return rest.length === 0 ? undefined : (rest.reduce(childOf, fieldOf(turn, root)) ?? undefined);
}

export function asText(value: unknown): string {
  if (value == null) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function fieldAsText(turn: Turn, name: string): string {
  const value = fieldOf(turn, name);
  return value === turn.context ? turn.context.join('\n\n') : asText(value);
}

export function parseTemplate(text: string): Template {
  const slots: { before: string; field: string }[] = [];
  let position = 0;
  for (const match of text.matchAll(SLOT)) {
    const field = match[2] ?? match[1]!.replace(/^(?:item\.)?(?:sample\.)?/, '');
    slots.push({ before: text.slice(position, match.index), field });
    position = match.index + match[0].length;
  }
  const tail = text.slice(position);
  const onlyField = slots.length === 1 && (slots[0]!.before + tail).trim() === '' ? slots[0]!.field : undefined;
  // One pass, so a slot that appears in a user's text is never filled in.
  const render: Template['render'] = (turn, quote = (value) => value) =>
    slots.map(({ before, field }) => before + quote(fieldAsText(turn, field), field)).join('') + tail;
  return {
    fields: [...new Set(slots.map(({ field }) => field))],
    render,
    value: (turn) => (onlyField === undefined ? render(turn) : fieldOf(turn, onlyField)),
  };
}

export function fieldsIn(templates: string[]): string[] {
  return templates.flatMap((template) => parseTemplate(template).fields);
}
