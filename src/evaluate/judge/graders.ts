import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import type { Scale } from '../../model/result.ts';
import type { Level } from '../../model/turn.ts';
import type { Evaluator } from '../evaluator.ts';
import { PASS_OR_FAIL, ZERO_TO_ONE } from '../scales.ts';
import { parseTemplate } from '../template.ts';
import { resultOn } from './numeric-result.ts';
import { prepareTemplated } from './templated.ts';

const textPart = z.object({ text: z.string() }).transform(({ text }) => text);
const message = z.object({
  role: z
    .enum(['system', 'developer', 'user', 'assistant'])
    .transform((role) => (role === 'developer' ? 'system' : role)),
  content: z.union([z.string(), textPart, z.array(textPart).transform((parts) => parts.join('\n'))]),
});

const commonKeys = {
  type: z.string().optional(),
  name: z.string().optional(),
  input: z
    .array(message)
    .refine((messages) => messages.some(({ content }) => parseTemplate(content).fields.length > 0), {
      error: 'No message has a slot, such as {{item.response}}, so the judge would see nothing of the turn.',
    })
    .describe('The prompt, as `[{role, content}]` with `{{item.NAME}}` slots.'),
};

const common = {
  version: '1',
  kind: 'grader' as const,
  inputs: { required: [], optional: [] },
  levels: ['turn', 'conversation', 'operation'] as Level[],
};

const labelParameters = z
  .strictObject({
    ...commonKeys,
    labels: z.array(z.coerce.string().min(1)).min(2).describe('The labels to choose from.'),
    passing_labels: z.array(z.coerce.string()).min(1).describe('Those that pass.'),
  })
  .refine(({ labels, passing_labels }) => passing_labels.every((label) => labels.includes(label)), {
    path: ['passing_labels'],
    error: 'Each must be one of `labels`.',
  });

const labelModel: Evaluator<z.output<typeof labelParameters>> = {
  ...common,
  name: 'label_model',
  summary: 'Your own prompt; the judge picks one of your labels.',
  scale: PASS_OR_FAIL,
  parameters: labelParameters,
  async prepare({ input, labels, passing_labels }, setup) {
    const description = `one of ${labels.map((label) => JSON.stringify(label)).join(', ')}`;
    const scoring = await prepareTemplated(
      {
        messages: input,
        result: { schema: { type: 'string', enum: labels }, description },
        read(result) {
          const said = String(result).trim();
          const label =
            labels.find((one) => one === said) ?? labels.find((one) => one.toLowerCase() === said.toLowerCase());
          if (label === undefined || result == null) return undefined;
          const passed = passing_labels.includes(label);
          return { score: Number(passed), passed, details: { label } };
        },
      },
      setup,
    );
    return { ...scoring, scale: labelModel.scale };
  },
};

const scoreParameters = z.strictObject({
  ...commonKeys,
  range: z
    .tuple([numeric(z.number()), numeric(z.number())])
    .refine(([min, max]) => min < max, { error: 'The lowest score comes first.' })
    .default([0, 1])
    .describe('The lowest and the highest score.'),
  pass_threshold: numeric(z.number()).optional().describe('The pass mark. Required, unless `threshold` is given.'),
  sampling_params: z
    .object({ temperature: z.number().optional(), max_completions_tokens: z.int().positive().optional() })
    .optional()
    .describe('`temperature` and `max_completions_tokens` are used.'),
});

const scoreModel: Evaluator<z.output<typeof scoreParameters>> = {
  ...common,
  name: 'score_model',
  summary: 'Your own prompt; the judge gives a number in your range.',
  scale: ZERO_TO_ONE,
  parameters: scoreParameters,
  async prepare({ input, range: [min, max], pass_threshold, sampling_params }, setup) {
    const threshold = pass_threshold ?? setup.threshold;
    if (threshold === undefined) throw setup.error('pass_threshold', 'pass_threshold is required.');
    const scale: Scale = { ...scoreModel.scale, min, max, threshold };
    const sampling = { temperature: sampling_params?.temperature, maxTokens: sampling_params?.max_completions_tokens };
    return { ...(await prepareTemplated({ messages: input, ...resultOn(scale), ...sampling }, setup)), scale };
  },
};

export const MODEL_GRADERS: Evaluator[] = [labelModel, scoreModel];
