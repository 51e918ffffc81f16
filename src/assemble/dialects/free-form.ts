import type { Span } from '../../otlp/records.ts';
import { toDocuments } from '../messages/documents.ts';
import { unquoted } from '../messages/values.ts';
import { readFreeForm, type Reading } from '../reading.ts';
import { readTool } from './standard-attributes.ts';

/** For the dialects that give every kind of span one attribute for what went in and one for what came out. */
export function readInputAndOutput(
  span: Span,
  reading: Reading,
  inputKey: string,
  outputKey: string,
  name: unknown = span.name,
): void {
  const input = unquoted(span.attributes[inputKey]);
  const output = unquoted(span.attributes[outputKey]);
  if (reading.kind === 'detail') return;
  if (reading.kind === 'tool') return readTool(reading, name, undefined, input, output);
  readFreeForm(reading, 'input', inputKey, input);
  if (reading.kind === 'retrieval') reading.documents = toDocuments(output);
  else readFreeForm(reading, 'output', outputKey, output);
  if (reading.kind === 'agent' && typeof name === 'string') reading.agentName = name;
}
