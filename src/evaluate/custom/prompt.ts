import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import type { Scale } from '../../model/result.ts';
import type { Evaluator } from '../evaluator.ts';
import { resultOn } from '../judge/numeric-result.ts';
import { prepareTemplated } from '../judge/templated.ts';
import { parseTemplate } from '../template.ts';
import { ENVELOPE_KEYS } from './weighted-rubric.ts';

const bound = numeric(z.number()).optional();

const metricSchema = z
  .object({
    type: z.enum(['ordinal', 'continuous', 'boolean']).default('ordinal'),
    desirable_direction: z.enum(['increase', 'decrease']).default('increase'),
    min_value: bound,
    max_value: bound,
    threshold: bound,
  })
  .transform(({ type, desirable_direction: direction, min_value, max_value, threshold }): Scale => {
    if (type === 'boolean') return { type, min: 0, max: 1, direction, threshold: Number(direction === 'increase') };
    const [min, max] = type === 'ordinal' ? [min_value ?? 1, max_value ?? 5] : [min_value ?? 0, max_value ?? 1];
    return { type, min, max, direction, threshold: threshold ?? (min + max) / 2 };
  })
  .refine(({ min, max }) => min < max, { error: 'min_value must be below max_value.' });

export const promptSchema = z.strictObject({
  ...ENVELOPE_KEYS,
  type: z.literal('prompt').optional(),
  prompt_text: z.string().refine((text) => parseTemplate(text).fields.length > 0, {
    error: 'It has no slot, such as {{response}}, so the judge would see nothing of the turn.',
  }),
  data_schema: z
    .object({ properties: z.record(z.string(), z.unknown()).default({}), required: z.array(z.string()).optional() })
    .optional(),
  metrics: z
    .record(z.string(), metricSchema)
    .refine((metrics) => Object.keys(metrics).length === 1, { error: 'A prompt gives one metric.' })
    .prefault({ result: {} }),
});

export function promptEvaluator(
  name: string,
  version: string,
  definition: z.output<typeof promptSchema>,
): Evaluator<{ pass_threshold?: number }> {
  const { prompt_text, data_schema, metrics } = definition;
  const { fields } = parseTemplate(prompt_text);
  const optional = fields.filter(
    (field) => data_schema?.required && field in data_schema.properties && !data_schema.required.includes(field),
  );
  const declared = Object.values(metrics)[0]!;
  return {
    name,
    version,
    kind: 'judge',
    summary: 'A custom prompt.',
    inputs: { required: fields.filter((field) => !optional.includes(field)), optional },
    levels: ['turn', 'conversation', 'operation'],
    scale: declared,
    parameters: z.strictObject({ pass_threshold: bound }),
    async prepare({ pass_threshold }, setup) {
      const scale = { ...declared, threshold: setup.threshold ?? pass_threshold ?? declared.threshold };
      const messages = [{ role: 'user' as const, content: prompt_text }];
      const scoring = await prepareTemplated({ messages, optional, ...resultOn(scale) }, setup);
      return { ...scoring, scale, identity: [prompt_text, optional] };
    },
  };
}
