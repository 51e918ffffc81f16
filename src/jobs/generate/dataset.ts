import { z } from 'zod';
import type { GenerationRequest } from '../../api/evals.ts';
import { messageOf, UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import type { JobProgress } from '../../store/runs/jobs.ts';
import type { Ask } from './ask.ts';
import type { Brief } from './brief.ts';
import { distinctTexts } from './distinct.ts';
import { rowKindOf } from './row-kinds.ts';

const BATCH_SIZE = 10;
const MOST_TOPICS = 50;
const MOST_ROUNDS = 8;
const REAL_PER_BATCH = 5;
const AVOIDED_PER_TOPIC = 15;

const TOPICS_SYSTEM = `Plan a test set for this AI agent. List as many topics as topic_count says, each a few words that
name a different situation in which people would turn to it. Cover everyday tasks first, then rare and hard cases, then
a few requests that it should decline or hand over. Where there are real requests, follow their spread.`;

// Left to itself, a model writes every request in one polite register.
const MANNERS = [
  'plain and direct',
  'a few words, typed in a hurry',
  'long, with background that does not matter',
  'missing a detail that the agent needs',
  'annoyed, after an earlier attempt failed',
  'two requests in one message',
  'built on a mistaken assumption',
  'formal and exact, from an expert',
  'casual, with slips of spelling',
  'pressing for an exception to the rules',
  'from a newcomer who lacks the right words',
];

async function planTopics(brief: Brief, size: number, ask: Ask): Promise<string[]> {
  const topic_count = Math.min(MOST_TOPICS, Math.max(8, Math.ceil(size / 8)));
  const material = { ...brief, real_requests: brief.real_requests.slice(0, 60), topic_count };
  const schema = z.object({ topics: z.array(z.string()) });
  const { topics } = await ask({ system: TOPICS_SYSTEM, material, schema, maxTokens: 1500, temperature: 0.7 });
  const distinct = topics.filter(distinctTexts()).slice(0, MOST_TOPICS);
  if (distinct.length === 0) throw new UserError('verdict_invalid', 'The model named no topics to write rows on.');
  return distinct;
}

/** Writes rows in concurrent batches, and in further rounds replaces those that were repeats or that failed. */
export async function generateRows(
  brief: Brief,
  request: GenerationRequest,
  ask: Ask,
  progress: JobProgress,
): Promise<JsonObject[]> {
  const size = request.max_samples;
  const kind = rowKindOf(request);
  const schema = z.object({ cases: z.array(kind.schema) });
  const topics = await planTopics(brief, size, ask);
  const written = new Map(topics.map((topic) => [topic, [] as string[]]));
  const isNew = distinctTexts();
  const rows: JsonObject[] = [];
  let asked = 0;

  async function writeBatch(slots: number[]): Promise<void> {
    const wanted = slots.map((slot) => ({
      topic: topics[slot % topics.length]!,
      manner: MANNERS[((slot % topics.length) + Math.floor(slot / topics.length)) % MANNERS.length],
    }));
    const ownTopics = [...new Set(wanted.map(({ topic }) => topic))];
    const already_written = ownTopics.flatMap((topic) => written.get(topic)!.slice(-AVOIDED_PER_TOPIC));
    const firstReal = slots[0]! % Math.max(1, brief.real_requests.length - REAL_PER_BATCH + 1);
    const real_requests = brief.real_requests.slice(firstReal, firstReal + REAL_PER_BATCH);
    const { cases } = await ask({
      system: kind.system,
      material: { ...brief, real_requests, already_written, wanted },
      schema,
      maxTokens: slots.length * kind.tokensPerRow,
      temperature: 1,
    });
    for (const [index, test] of cases.entries()) {
      const { row, text } = kind.read(test);
      if (rows.length === size || !isNew(text)) continue;
      const { topic } = wanted[index % wanted.length]!;
      written.get(topic)!.push(text.slice(0, 150).toWellFormed());
      progress.done = rows.push({ ...row, topic });
    }
  }

  let failure: unknown;
  for (let round = 0, before = -1; round < MOST_ROUNDS && rows.length < size && rows.length > before; round++) {
    before = rows.length;
    // A topic's rows are asked for together, since a model avoids only the repeats that it can see.
    const slots = Array.from({ length: Math.max(size - before, 5) }, () => asked++).toSorted(
      (a, b) => (a % topics.length) - (b % topics.length),
    );
    const batches = Map.groupBy(slots, (_slot, index) => Math.floor(index / BATCH_SIZE)).values();
    await Promise.all(batches.map((batch) => writeBatch(batch).catch((error: unknown) => void (failure = error))));
  }
  if (rows.length === 0) throw failure ?? new UserError('verdict_invalid', 'The model wrote no rows.');
  if (rows.length < size) {
    const why = failure
      ? messageOf(failure)
      : 'The model kept repeating itself; a fuller instruction gives it more to vary.';
    progress.notes.push(`Only ${rows.length} of ${size} rows were written. ${why}`);
  }
  return rows;
}
