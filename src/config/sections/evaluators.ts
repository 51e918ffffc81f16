import { z } from 'zod';

/** A custom evaluator, as `evaluators[]` declares it in the config or in an evals file. */
export const evaluatorDeclarationSchema = z.strictObject({
  name: z.string(),
  source: z.string().optional().describe('A file that holds the definition.'),
  definition: z.record(z.string(), z.unknown()).optional().describe('A weighted rubric or a prompt.'),
  version: z.coerce.string().optional(),
  module: z.string().optional().describe('A JavaScript or TypeScript file that exports `defineEvaluator(...)`.'),
  command: z.array(z.string()).min(1).optional().describe('A program that speaks JSON lines, and its arguments.'),
});

/** `directory` is the folder of the file that declares it, which its paths are relative to. */
export type EvaluatorDeclaration = z.output<typeof evaluatorDeclarationSchema> & { directory: string };
