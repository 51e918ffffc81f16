import type { MappingConfig } from '../../config/sections/assembly.ts';
import { textMessage } from '../../model/turn.ts';
import type { Span } from '../../otlp/records.ts';
import { toDocuments } from '../messages/documents.ts';
import { toExchange } from '../messages/messages.ts';
import { textOf } from '../messages/parts.ts';
import { withoutReasoning } from '../messages/reasoning.ts';
import { asText, nonEmpty, structured } from '../messages/values.ts';
import type { Kind, Reading } from '../reading.ts';
import { cutByLengthLimit, isCutJson } from '../damage.ts';

/** An entry of `assembly.mappings`: the user says which attributes of a span hold the texts. */
export interface Mapping extends MappingConfig {
  matches(name: string): boolean;
}

export function compileMappings(configs: readonly MappingConfig[] = []): Mapping[] {
  return configs.map((config) => {
    const pattern = new RegExp(
      `^${config.span
        .split('*')
        .map((piece) => RegExp.escape(piece))
        .join('.*')}$`,
      's',
    );
    return { ...config, matches: (name) => pattern.test(name) };
  });
}

/** The keys that hold content. Each is an attribute's name, which a path into its JSON may follow. */
export function contentKeysOf({ query, response, system, context }: MappingConfig): string[] {
  return [query, response, system, context].filter((key) => key !== undefined);
}

function valueOf({ attributes, events }: Span, key: string | undefined): unknown {
  const steps = key?.split('.') ?? [];
  for (let length = steps.length; length > 0; length--) {
    const name = steps.slice(0, length).join('.');
    const holder = [attributes, ...events.map((event) => event.attributes)].findLast((each) =>
      Object.hasOwn(each, name),
    );
    if (!holder) continue;
    return steps.slice(length).reduce<unknown>((value, step) => {
      const parsed = structured(value);
      return typeof parsed === 'object' && parsed && Object.hasOwn(parsed, step)
        ? Reflect.get(parsed, step)
        : undefined;
    }, holder[name]);
  }
  return undefined;
}

/** The first mapping for the span's name. One with `*` also needs one of its attributes, since it matches widely. */
export function mappingFor(span: Span, mappings: Mapping[]): Mapping | undefined {
  return mappings.find(
    (mapping) =>
      mapping.matches(span.name) &&
      (!mapping.span.includes('*') ||
        [...contentKeysOf(mapping), mapping.conversation_id].some((key) => valueOf(span, key) !== undefined)),
  );
}

/** A span with a query and a response is a whole turn. A span with less adds its values to the turn around it. */
export function mappedKind({ query, response }: Mapping, own: Kind | undefined): Kind {
  if (own === 'model' || own === 'agent') return own;
  return query && response ? 'agent' : (own ?? (response ? 'chain' : 'detail'));
}

export function readMapped(span: Span, mapping: Mapping, reading: Reading): void {
  const textAt = (key: string | undefined, role: 'system' | 'user' | 'assistant'): string | undefined => {
    const value = valueOf(span, key);
    if (value == null) return undefined;
    if (isCutJson(structured(value))) return void (reading.damage = cutByLengthLimit(key!, asText(value).length));
    const { messages } = toExchange(structured(value), role === 'assistant' ? role : 'user');
    const message = messages.findLast((each) => each.role === role);
    return nonEmpty(message ? textOf(message.parts) : asText(value));
  };
  const [query, said] = [textAt(mapping.query, 'user'), textAt(mapping.response, 'assistant')];
  const response = said && withoutReasoning(said);
  reading.mapped = { query, response, system: textAt(mapping.system, 'system') };
  if (query !== undefined) reading.input ??= [textMessage('user', query)];
  if (response !== undefined) reading.output ??= [textMessage('assistant', response)];
  if (mapping.context) reading.documents = toDocuments(valueOf(span, mapping.context));
  const id = valueOf(span, mapping.conversation_id);
  if (id != null) reading.conversationId = reading.mapped.conversationId = nonEmpty(asText(id));
}
