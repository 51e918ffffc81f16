import { z } from 'zod';
import { UserError } from '../../model/errors.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Ask } from './ask.ts';
import type { Brief } from './brief.ts';

const SYSTEM = `Write a rubric for grading this AI agent's answers, with four to seven dimensions that do not overlap.
Each is specific to the agent's job, and can be decided from one conversation alone. Its description says in one or two
sentences what a good answer does. Its id is a short snake_case name. Give the one dimension that matters most a whole
weight from 8 to 10, and the others from 1 to 6. Leave out general writing quality, which is graded apart.`;

const schema = z.object({
  dimensions: z.array(z.object({ id: z.string(), description: z.string(), weight: z.number() })),
});

const GENERAL_QUALITY = {
  id: 'general_quality',
  description: 'The answer is correct, clear and useful, in the ways that no other dimension covers.',
  weight: 3,
  always_applicable: true,
};

export async function generateRubric(brief: Brief, ask: Ask): Promise<JsonObject> {
  const material = { ...brief, real_requests: brief.real_requests.slice(0, 30) };
  const { dimensions } = await ask({ system: SYSTEM, material, schema, maxTokens: 1500, temperature: 0.3 });
  const ids = new Set(['', GENERAL_QUALITY.id]);
  const usable = dimensions
    .map((dimension) => ({ ...dimension, id: (dimension.id.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join('_') }))
    .filter(({ id, description }) => description.trim() !== '' && ids.size < ids.add(id).size)
    .toSorted((a, b) => b.weight - a.weight)
    .slice(0, 12);
  if (usable.length === 0) throw new UserError('verdict_invalid', 'The model wrote no dimensions for the rubric.');
  const weighted = usable.map((dimension, index) => {
    const [least, most] = index === 0 ? [8, 10] : [1, 6];
    return { ...dimension, weight: Math.min(most, Math.max(least, Math.round(dimension.weight))) };
  });
  return { type: 'rubric', pass_threshold: 0.6, dimensions: [...weighted, GENERAL_QUALITY] };
}
