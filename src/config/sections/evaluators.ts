import { z } from 'zod';
import { externalEvaluatorKeys } from './external-evaluator.ts';

const WAYS = ['source', 'definition', 'module', 'command'] as const;

/** A custom evaluator, as `evaluators[]` declares it in the config or in an evals file. */
export const evaluatorDeclarationSchema = z
  .strictObject({
    name: z
      .string()
      .min(1)
      .refine((name) => !name.startsWith('builtin.'), {
        error: 'Built-in evaluators need no declaration. Name it in an eval instead.',
      })
      .describe('What evals call it.'),
    source: z.string().optional().describe('A JSON or YAML file that holds the definition.'),
    definition: z
      .union([z.record(z.string(), z.unknown()), z.array(z.unknown())])
      .optional()
      .describe('A weighted rubric, a prompt, or `{type: assert, expression: CEL}`.'),
    version: z.coerce.string().optional().describe('Recorded with its results. Alone, it pins a registered evaluator.'),
    module: z.string().optional().describe('A JavaScript or TypeScript file that exports `defineEvaluator(...)`.'),
    command: z.array(z.string()).min(1).optional().describe('A program that speaks JSON lines, and its arguments.'),
    ...externalEvaluatorKeys,
  })
  .superRefine((entry, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    const [way, second] = WAYS.filter((key) => entry[key] !== undefined);
    if (second) refuse(second, `Give \`${way}\` or \`${second}\`, not both.`);
    if (way === 'module' || way === 'command') return;
    const stray = Object.keys(externalEvaluatorKeys).find((key) => key in entry);
    if (stray) refuse(stray, 'This is only for an evaluator with `module` or `command`.');
  });

/** `directory` is the folder of the file that declares it, which its paths are relative to. */
export type EvaluatorDeclaration = z.output<typeof evaluatorDeclarationSchema> & { directory: string };
