import { isObject, type JsonObject } from '../model/json.ts';
import { fromJaeger } from './jaeger.ts';

// Converts the exports of tracing back ends to plain OTLP/JSON. They wrap it, or use older field names.

const RENAMED = new Map([
  ['batches', 'resourceSpans'],
  ['instrumentationlibraryspans', 'scopeSpans'],
  ['instrumentationlibrarylogs', 'scopeLogs'],
  ['instrumentationlibrary', 'scope'],
  ['logs', 'logRecords'],
]);
const ID_DIGITS = new Map([
  ['traceid', 32],
  ['spanid', 16],
  ['parentspanid', 16],
]);
const WRAPPERS = ['data', 'result', 'trace', 'traces'];
const MAX_DEPTH = 12;

/** Tempo writes ids in base64, and Jaeger leaves out leading zeros. */
function toHex(id: string, digits: number): string {
  return id.endsWith('=') ? Buffer.from(id, 'base64').toString('hex') : id && id.padStart(digits, '0');
}

function respelled(value: unknown, depth: number): unknown {
  if (depth > MAX_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => respelled(item, depth + 1));
  if (!isObject(value)) return value;
  const fields = Object.entries(value).map(([key, item]) => {
    const name = key.replaceAll('_', '').toLowerCase();
    const digits = ID_DIGITS.get(name);
    if (digits && typeof item === 'string') return [key, toHex(item, digits)];
    return [RENAMED.get(name) ?? key, name === 'attributes' || name === 'body' ? item : respelled(item, depth + 1)];
  });
  return Object.fromEntries(fields);
}

const REQUEST_KEY = /^(batches|resource_?(spans|logs|metrics))$/i;

/** The requests in an exported value, one for each signal that it holds. */
export function requestsInExport(value: unknown, depth: number = 0): JsonObject[] {
  if (depth > MAX_DEPTH) return [];
  if (Array.isArray(value)) return value.flatMap((item) => requestsInExport(item, depth + 1));
  if (!isObject(value)) return [];
  const isJaeger = Array.isArray(value.spans) && isObject(value.spans[0]) && 'spanID' in value.spans[0];
  const signals = isJaeger ? { resourceSpans: fromJaeger(value) } : value;
  const keys = Object.keys(signals).filter((key) => REQUEST_KEY.test(key));
  if (keys.length === 0) return WRAPPERS.flatMap((key) => requestsInExport(value[key], depth + 1));
  return keys.map((key) => respelled({ [key]: (signals as JsonObject)[key] }, 0) as JsonObject);
}
