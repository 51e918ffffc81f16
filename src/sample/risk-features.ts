import { scanTerms } from '../model/terms.ts';
import type { Turn } from '../model/turn.ts';
import { drawForNumber, drawForText } from './chance.ts';

export const WEIGHT_COUNT = 8192;
/** The first weights are reserved for measurements, so that no word's hash collides with one. */
const MEASUREMENT_WEIGHTS = 512;
const SALTS = { measurement: 1, query: 2, response: 3, category: 4 };
/** The start of a text says what it is about, and the cost of a turn stays bounded. */
const READ_CHARACTERS = 600;

// How far each kind of feature is expected to move the log-odds of failing, before anything is known.
const SPREAD = { bias: 1, signal: 0.4, size: 0.3, query: 1.5, response: 0.7, category: 0.7 };

/** What the free evaluators found in a turn, by name. Each value is a first guess at what it adds to the log-odds. */
export type Signals = Record<string, number>;

/** A turn as the risk model sees it: numbers at hashed positions, with none of its text. */
export interface Features {
  /** The log-odds that the signals add before anything is learned. */
  prior: number;
  indexes: number[];
  values: number[];
}

/** The stems of a text's words, as hashes. */
function termsOf(text: string | null): Set<number> {
  const terms = new Set<number>();
  const opening = (text ?? '').slice(0, READ_CHARACTERS);
  scanTerms(opening, {
    word(stem, _whole, start, end) {
      // Two letters are rarely a topic, except in the scripts from Thai onwards, where they are a whole word.
      if (end - start > 2 || opening.charCodeAt(start) >= 0xe00) terms.add(stem);
    },
    number() {},
  });
  return terms;
}

function categoriesOf(turn: Turn): string[] {
  const { serviceName, agentName, agentVersion, model, dimensions, toolCalls } = turn;
  const tools = [...new Set(toolCalls.map(({ name }) => `tool ${name}`))].slice(0, 8);
  const facts = Object.entries({ serviceName, agentName, agentVersion, model, ...dimensions });
  return [...facts.flatMap(([name, value]) => (value ? `${name} ${value}` : [])), ...tools];
}

export function riskFeatures(turn: Turn, signals: Signals): Features {
  const features: Features = { prior: 0, indexes: [], values: [] };
  const measure = (name: string, value: number): void => {
    features.indexes.push(Math.floor(drawForText(name, SALTS.measurement) * MEASUREMENT_WEIGHTS));
    features.values.push(value);
  };
  const count = (draw: number, value: number): void => {
    features.indexes.push(MEASUREMENT_WEIGHTS + Math.floor(draw * (WEIGHT_COUNT - MEASUREMENT_WEIGHTS)));
    features.values.push(value);
  };

  measure('bias', SPREAD.bias);
  for (const [name, value] of Object.entries(signals)) {
    features.prior += value;
    measure(`signal ${name}`, SPREAD.signal * value);
  }
  measure('response size', SPREAD.size * Math.log(((turn.response?.length ?? 0) + 20) / 400));
  measure('query size', SPREAD.size * Math.log(((turn.query?.length ?? 0) + 20) / 100));
  measure('tool calls', SPREAD.size * Math.log1p(turn.toolCalls.length));
  measure('history', SPREAD.size * Math.log1p(turn.history.length));
  for (const kind of ['query', 'response'] as const) {
    const terms = termsOf(turn[kind]);
    // A long text weighs no more than a short one.
    const value = SPREAD[kind] / Math.sqrt(terms.size);
    for (const term of terms) count(drawForNumber(term, SALTS[kind]), value);
  }
  for (const category of categoriesOf(turn)) count(drawForText(category, SALTS.category), SPREAD.category);
  return features;
}
