import { fairShare } from '../../model/fair-share.ts';
import type { JsonObject } from '../../model/json.ts';
import { errored, type Outcome } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import type { ChatMessage } from '../client/request-style.ts';
import type { PreparedEvaluator, Setup } from '../evaluator.ts';
import { missingInput } from '../inputs.ts';
import { parseTemplate } from '../template.ts';
import { fence } from './fence.ts';
import type { Draft } from './judge.ts';
import { DATA_NOTICE, reasonOf, strictObject } from './question.ts';
import { cutMiddle, estimateTokens, noteShortening } from './shorten.ts';

/** A judge whose prompt the user wrote. It has a call of its own, since its wording is not ours to merge. */
export interface TemplatedJudge {
  messages: ChatMessage[];
  /** Fields that may be absent; any other that a slot names is required. */
  optional?: string[];
  /** The JSON Schema of `result`, and the same in words. */
  result: { schema: JsonObject; description: string };
  /** Undefined where `result` is not a valid answer. */
  read(result: unknown): { score: number; passed: boolean; details?: JsonObject } | undefined;
  temperature?: number;
  maxTokens?: number;
}

export async function prepareTemplated(spec: TemplatedJudge, setup: Setup): Promise<Omit<PreparedEvaluator, 'scale'>> {
  const { judge, model } = await setup.judge();
  const templates = spec.messages.map(({ role, content }) => ({ role, template: parseTemplate(content) }));
  const fields = [...new Set(templates.flatMap(({ template }) => template.fields))];
  const required = fields.filter((field) => !spec.optional?.includes(field));
  const rules = `${DATA_NOTICE}\nReply with JSON only, giving a short reason first: {"reason":"...","result":${spec.result.description}}`;
  const schema = strictObject({ reason: { type: 'string' }, result: spec.result.schema });

  const draftFor =
    (turn: Turn): Draft =>
    (mask, room) => {
      const values = new Map<string, string>();
      const sizes: number[] = [];
      for (const { template } of templates) {
        template.render(turn, (text, field) => {
          if (!values.has(field)) values.set(field, mask(text));
          sizes.push(estimateTokens(values.get(field)!));
          return '';
        });
      }
      const share = fairShare(sizes, room);
      const messages = templates.map(({ role, template }) => ({
        role,
        content: template.render(turn, (_text, field) => fence('data', cutMiddle(values.get(field)!, share))),
      }));
      // Many servers take only one system message, and only in first place.
      const own = messages[0]!.role === 'system' && messages.length > 1 ? messages.shift()!.content : undefined;
      if (messages.length === 1) messages[0]!.role = 'user';
      messages.unshift({ role: 'system', content: own ? `${own}\n\n${rules}` : rules });
      return {
        request: { model, messages, schema, maxTokens: spec.maxTokens ?? 500, temperature: spec.temperature ?? 0 },
        text: [...values.values()].join(''),
        shortened: fields.filter((field) => estimateTokens(values.get(field)!) > share),
      };
    };
  const read = (reply: JsonObject): ReturnType<TemplatedJudge['read']> =>
    spec.read(reply.result ?? reply.score ?? reply.label);

  return {
    judgeModel: model,
    hasOwnCall: true,
    reads: required,
    start: missingInput(required),
    async finish(turn, caller): Promise<Outcome> {
      const isUsable = (reply: JsonObject): boolean => read(reply) !== undefined;
      const { reply, shortened, failure } = await judge.call(model, draftFor(turn), caller, isUsable);
      if (failure) return failure.outcome;
      const verdict = read(reply);
      if (!verdict) return errored('verdict_invalid', `The judge's result was not ${spec.result.description}.`);
      return noteShortening({ status: 'scored', ...verdict, explanation: reasonOf(reply) }, shortened);
    },
  };
}
