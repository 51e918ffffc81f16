// Turnmark's keys are snake_case, as azd's were at first. Today azd reads and writes only camelCase.
import { isObject, type JsonObject } from '../model/json.ts';

const AZD_KEYS = `evaluation_level max_samples initialization_parameters data_mapping lookback_hours max_traces
  agent_name agent_version response_ids max_turns start_time end_time num_conversations display_name
  supported_evaluation_levels`.split(/\s+/);
/** Accepted in camelCase too, so that one file need not mix the two. */
const OWN_KEYS = ['sample_rate', 'service_name', 'separate_calls', 'resource_id'];

const camelCase = (key: string): string => key.replaceAll(/_(.)/g, (_, letter: string) => letter.toUpperCase());
const BY_CAMEL_CASE = new Map([...AZD_KEYS, ...OWN_KEYS].map((key) => [camelCase(key), key]));

export const ownSpelling = (key: string): string => BY_CAMEL_CASE.get(key) ?? key;
export const azdSpelling = (key: string): string => (AZD_KEYS.includes(key) ? camelCase(key) : key);

/** A key that is given in both spellings stays as it is, so that the schema refuses the second. */
export function respelt(entry: unknown, spell: (key: string) => string): unknown {
  if (!isObject(entry)) return entry;
  return Object.fromEntries(
    Object.entries(entry).map(([key, value]) => [spell(key) in entry ? key : spell(key), value]),
  );
}

/** Respells an eval's own keys. Those inside parameters and mappings are the evaluator's, and keep their spelling. */
export function respeltEval(written: JsonObject, spell: (key: string) => string): JsonObject {
  const entry = respelt(written, spell) as JsonObject;
  for (const key of ['source', 'simulation']) entry[key] &&= respelt(entry[key], spell);
  if (Array.isArray(entry.evaluators)) entry.evaluators = entry.evaluators.map((each) => respelt(each, spell));
  return entry;
}
