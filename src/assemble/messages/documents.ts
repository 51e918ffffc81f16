import { isObject } from '../../model/json.ts';
import { isCutJson } from '../damage.ts';
import { textOf, toParts } from './parts.ts';
import { isProseLike, MAX_NESTING, nonEmpty, objectIn, printedValue } from './values.ts';

const LISTS = ['documents', 'docs', 'results', 'matches', 'chunks', 'passages', 'nodes', 'hits', 'data', 'value'];
/** Fields that describe a document and are not its text. */
const LABEL = /(^|[._])(id|ur[il]|path|source|title|name|type|score|date|query|file_?name)$/i;

/** Every text in a record of the app's own, however its fields are named. */
function textsIn(value: unknown, depth: number): string[] {
  if (typeof value === 'string') return isProseLike(value) ? [value] : [];
  if (typeof value !== 'object' || value === null || depth > 3) return [];
  return Object.entries(value).flatMap(([key, item]) => (LABEL.test(key) ? [] : textsIn(item, depth + 1)));
}

function documentsIn(value: unknown, depth: number): string[] {
  const parsed = printedValue(value) ?? value;
  if (typeof parsed === 'string') return nonEmpty(parsed) && !isCutJson(parsed) ? [parsed] : [];
  if (depth > MAX_NESTING) return [];
  if (Array.isArray(parsed)) return parsed.flatMap((item) => documentsIn(item, depth + 1));
  if (!isObject(parsed)) return [];
  const fields = [parsed.document, parsed.kwargs, parsed.node].find(isObject) ?? parsed;
  const content = fields.content ?? fields.page_content ?? fields.pageContent ?? fields.text;
  if (content != null && content !== '') return [nonEmpty(textOf(toParts(content))) ?? []].flat();
  const list = LISTS.find((key) => typeof parsed[key] === 'object' && parsed[key] !== null);
  if (list) return documentsIn(parsed[list], depth + 1);
  const texts = textsIn({ ...fields, metadata: objectIn(fields.metadata) }, 0);
  return texts.length > 0 ? [texts.join('\n')] : [];
}

/** The texts of the documents that a search returned. */
export function toDocuments(value: unknown): string[] {
  return documentsIn(value, 0);
}
