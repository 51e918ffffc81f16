import { fairShare } from '../../model/fair-share.ts';
import type { Message, Part, ToolCall, Turn } from '../../model/turn.ts';
import { templatedDocuments } from '../context.ts';
import { withEachReference } from '../references.ts';
import { asText } from '../template.ts';
import { fence, SECTIONS, type Passage, type Section } from './fence.ts';
import { fit, sizeOf } from './fit.ts';

function callPassage(name: string, input: unknown, failed: boolean): Passage {
  const text = `${name} ${input === null ? '(arguments not recorded)' : asText(input)}`;
  return { tag: 'tool_call', text: failed ? `${text} (failed)` : text, ...(failed && { failed }) };
}

function passagesOfMessages(messages: Message[], turn: Turn): Passage[] {
  const failed = new Set(turn.toolCalls.flatMap((call) => (call.failed && call.id !== null ? [call.id] : [])));
  const names = new Map<string | null, string>();
  const passageOf = (part: Part, role: Message['role']): Passage => {
    if (part.type === 'tool_call') {
      if (part.id !== null) names.set(part.id, part.name);
      return callPassage(part.name, part.arguments, part.id !== null && failed.has(part.id));
    }
    if (part.type === 'tool_result') {
      const name = names.get(part.id);
      return {
        tag: 'tool_result',
        text: `${name ? `${name}: ` : ''}${asText(part.result)}`,
        ...(failed.has(part.id!) && { failed: true }),
      };
    }
    return {
      tag: role === 'tool' ? 'tool_result' : role,
      text: part.type === 'text' ? part.text : `[${part.modality}]`,
    };
  };
  return messages.flatMap(({ role, parts }) => parts.map((part) => passageOf(part, role)));
}

/** A conversation lists the calls of all its turns, and its history already shows the earlier ones. */
function latestCalls({ level, history, toolCalls }: Turn): ToolCall[] {
  if (level !== 'conversation') return toolCalls;
  const keyOf = (call: Omit<ToolCall, 'result' | 'failed'>): string =>
    JSON.stringify([call.id, call.name, call.arguments]);
  const parts = history.flatMap((message) => message.parts);
  const earlier = new Set(parts.filter((part) => part.type === 'tool_call').map(keyOf));
  return toolCalls.filter((call) => !earlier.has(keyOf(call)));
}

/** The steps as the messages tell them, unless the list of calls knows more, as it does where tools had spans. */
function passagesOfSteps(turn: Turn): Passage[] {
  const told = passagesOfMessages(turn.steps, turn);
  const listed = latestCalls(turn).flatMap(({ name, arguments: input, result, failed }): Passage[] => [
    callPassage(name, input, failed),
    ...(result === null
      ? []
      : [{ tag: 'tool_result' as const, text: `${name}: ${asText(result)}`, ...(failed && { failed }) }]),
  ]);
  const preambles = told.filter(({ tag }) => tag === 'assistant');
  return told.length - preambles.length >= listed.length ? told : [...preambles, ...listed];
}

function single(tag: Section, value: unknown): Passage[] {
  return value === null || value === undefined ? [] : [{ tag, text: asText(value) }];
}

function referenceOf(turn: Turn): unknown {
  const all = withEachReference(turn, ['ground_truth'], turn.response).map(({ fields }) => fields.ground_truth);
  if (all.length === 1) return all[0];
  return ['Each of these is a complete, correct answer. Compare with the closest one.', ...all].join('\n- ');
}

export function passagesOf(section: Section, turn: Turn): Passage[] {
  switch (section) {
    case 'tools':
      return turn.toolDefinitions.map((tool) => ({ tag: 'tool', text: JSON.stringify(tool) }));
    case 'history':
      return passagesOfMessages(turn.history, turn);
    case 'context': {
      const documents = turn.context.length > 0 ? turn.context : templatedDocuments(turn);
      return documents.map((text) => ({ tag: documents.length > 1 ? 'document' : 'context', text }));
    }
    case 'steps':
      return passagesOfSteps(turn);
    case 'reference':
      return single(section, referenceOf(turn));
    default:
      return single(section, turn[section]);
  }
}

export type Material = Map<Section, Passage[]>;

export interface Rendered {
  text: string;
  /** The names of what had to be shortened. */
  shortened: string[];
}

/** Masks before it shortens, so that a cut cannot make a secret unrecognisable. Short sections stay whole. */
export function renderMaterial(material: Material, mask: (text: string) => string, room: number): Rendered {
  const sections = SECTIONS.flatMap((name) => {
    const passages = (material.get(name) ?? []).map((passage) => ({ ...passage, text: mask(passage.text) }));
    return passages.length > 0 ? [{ name, passages, size: passages.reduce((sum, item) => sum + sizeOf(item), 0) }] : [];
  });
  const share = fairShare(
    sections.map(({ size }) => size),
    room,
  );
  const blocks = sections.map(({ name, passages, size }) => {
    const fenced = (size > share ? fit(passages, share) : passages).map(({ tag, text }) => fence(tag, text));
    return passages[0]!.tag === name ? fenced[0] : `<${name}>\n${fenced.join('\n')}\n</${name}>`;
  });
  return { text: blocks.join('\n'), shortened: sections.filter(({ size }) => size > share).map(({ name }) => name) };
}
