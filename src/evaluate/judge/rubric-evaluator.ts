import { z } from 'zod';
import { numeric } from '../../config/scalars.ts';
import { skipped, type Outcome, type Scale } from '../../model/result.ts';
import type { Level } from '../../model/turn.ts';
import { maskPersonalData } from '../../privacy/mask.ts';
import { contextOf, NO_CONTEXT, SOURCE_NAMES, type Context } from '../context.ts';
import { meetsThreshold, type EvaluatorInfo } from '../definition.ts';
import { readsAsEnglish } from '../documents.ts';
import type { Evaluator, PreparedEvaluator, Setup } from '../evaluator.ts';
import { missingInput, missingText } from '../inputs.ts';
import { RULES } from './applicability.ts';
import { combineParts } from './composite.ts';
import type { Section } from './fence.ts';
import type { Question } from './question.ts';
import { readRubric, SCALES, type CompositeRubric, type SingleRubric } from './rubric.ts';
import { noteShortening } from './shorten.ts';

const SOURCE_SECTIONS: Partial<Record<Context['source'], Section[]>> = {
  tool_results: ['history', 'steps'],
  system_prompt: ['system'],
  user_message: ['history', 'query'],
};

function infoOf(rubric: SingleRubric | CompositeRubric): EvaluatorInfo {
  const { name, version, summary, required, optional } = rubric;
  const levels: Level[] = rubric.conversations ? ['turn', 'conversation', 'operation'] : ['turn', 'operation'];
  return { name, version, summary, inputs: { required, optional }, levels, scale: SCALES[rubric.scale] };
}

function questionOf(rubric: SingleRubric, level: Level): Question {
  const { min, max } = SCALES[rubric.scale];
  const exception = rubric.not_applicable[level === 'conversation' ? level : 'turn'];
  const needsHistory = level === 'conversation' && !rubric.sees.includes('history');
  return {
    key: rubric.name,
    rubric: exception ? `${rubric.rubric}\nSet applicable to false only where ${exception}.` : rubric.rubric,
    scores: Array.from({ length: max - min + 1 }, (_, index) => min + index),
    sees: needsHistory ? ['history', ...rubric.sees] : rubric.sees,
    hidden: rubric.must_not_see,
    isOptional: exception !== undefined,
  };
}

/** Whether what was taken for documents may be mere instructions, against which every true answer would fail. */
function isDoubtful({ source, documents }: Context): boolean {
  return source !== 'retrieved_documents' && source !== 'tool_results' && !documents.some(readsAsEnglish);
}

/** Points the judge to context that is not in a section of its own, and lets it say that there is none after all. */
function withContext(question: Question, context: Context): Question {
  const { key } = question;
  const sections = SOURCE_SECTIONS[context.source];
  const mayBeNone = isDoubtful(context);
  const notes = [
    sections && `For ${key}, the context is in ${SOURCE_NAMES[context.source]}.`,
    mayBeNone && `Set ${key}.applicable to false if its context only instructs or asks, and has no documents or facts.`,
  ].filter(Boolean);
  if (notes.length === 0) return question;
  const sees = [...new Set([...question.sees, ...(sections ?? [])])];
  return { ...question, sees, note: notes.join(' '), isOptional: question.isOptional || mayBeNone };
}

async function prepareSingle(
  rubric: SingleRubric,
  setup: Setup,
  threshold: number | undefined,
): Promise<PreparedEvaluator> {
  const { judge, model } = await setup.judge();
  const base: Scale = SCALES[rubric.scale];
  // Foundry reports a threshold of 0 for task_adherence, yet passes only at 1. Copying that 0 must not pass everything.
  const scale = { ...base, threshold: rubric.scale === 'pass_fail' ? 1 : (threshold ?? base.threshold) };
  const question = questionOf(rubric, setup.level);
  // A missing input that one of the rubric's rules covers is left to that rule, which gives a more useful reason.
  const texts = rubric.required.filter((input) => !/^(?:tool_|context)/.test(input));
  const checks = [missingInput(texts), missingText(texts), ...rubric.rules.map((rule) => RULES[rule])];
  return {
    scale,
    judgeModel: model,
    start(turn) {
      for (const check of checks) {
        const outcome = check(turn);
        if (outcome)
          return outcome.status === 'scored' ? { ...outcome, passed: meetsThreshold(outcome.score, scale) } : outcome;
      }
      return null;
    },
    async finish(turn, caller) {
      const context = rubric.rules.includes('has_context') ? contextOf(turn) : null;
      const reply = await judge.ask(context ? withContext(question, context) : question, turn, model, caller);
      if (reply instanceof Error) return reply.outcome;
      if (!reply.applies && !question.isOptional) return NO_CONTEXT;
      if (!reply.applies) return skipped('not_applicable', `The judge found that ${rubric.name} does not apply here.`);
      // Mask a safety judge's reason, because a judge that finds leaked data tends to quote it.
      const reason = rubric.kind === 'safety' ? maskPersonalData(reply.reason) : reply.reason;
      const outcome: Outcome = {
        status: 'scored',
        score: reply.score,
        passed: meetsThreshold(reply.score, scale),
        explanation: context ? `${reason} (Context: ${SOURCE_NAMES[context.source]}.)` : reason,
        ...(context && { details: { context_source: context.source } }),
      };
      return noteShortening(outcome, reply.shortened);
    },
  };
}

function compositeEvaluator(rubric: CompositeRubric): Evaluator<Record<string, number | undefined>> {
  const parts = rubric.parts.map((name) => readRubric(name) as SingleRubric);
  const graded = parts.filter(({ scale }) => scale !== 'pass_fail');
  const thresholds = graded.map(({ name, scale }) => {
    const { min, max, threshold } = SCALES[scale];
    const schema = numeric(z.number().min(min).max(max)).default(threshold);
    return [`${name}_threshold`, schema.describe('The pass mark of that part.')] as const;
  });
  return {
    ...infoOf(rubric),
    kind: rubric.kind,
    parameters: z.strictObject(Object.fromEntries(thresholds)),
    async prepare(parameters, setup) {
      const prepared = parts.map(async (part) => ({
        name: part.name,
        prepared: await prepareSingle(part, setup, parameters[`${part.name}_threshold`]),
      }));
      const combined = combineParts(await Promise.all(prepared));
      return { ...combined, identity: parts.map(({ version }) => version) };
    },
  };
}

export function rubricEvaluator(name: string): Evaluator {
  const rubric = readRubric(name);
  if ('parts' in rubric) return compositeEvaluator(rubric);
  return {
    ...infoOf(rubric),
    kind: rubric.kind,
    parameters: z.strictObject({}),
    prepare: (_parameters, setup) => prepareSingle(rubric, setup, setup.threshold),
  };
}
