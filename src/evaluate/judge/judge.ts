import type { JudgeConfig } from '../../config/sections/judge.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Usage } from '../../model/result.ts';
import type { Turn } from '../../model/turn.ts';
import { promptTokensOf } from '../client/completion.ts';
import { JudgeFailure } from '../client/failure.ts';
import { JudgeClient, type Caller } from '../client/judge-client.ts';
import type { ChatRequest } from '../client/request-style.ts';
import type { TurnCaller } from '../evaluator.ts';
import { shareOf } from '../usage.ts';
import { groupIntoCalls, type Asked, type Call } from './grouping.ts';
import { maskerFor } from './masking.ts';
import { renderMaterial } from './material.ts';
import { PromptLimits } from './prompt-limits.ts';
import { instructionsFor, readAnswer, schemaFor, type Answer, type Question } from './question.ts';
import { estimateTokens } from './shorten.ts';

const TOKENS_PER_ANSWER = 150;
const SMALLEST_ROOM = 200;

export type Reply = (Answer & { shortened: string[] }) | JudgeFailure;

interface Pending extends Asked {
  caller: TurnCaller;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

/** Builds a request whose judged text, passed through `mask`, takes about `room` tokens at most. */
export type Draft = (
  mask: (text: string) => string,
  room: number,
) => { request: ChatRequest; text: string; shortened: string[] };

/** The token limit to try after `used` tokens were too many. It is half of that, unless the context's size is known. */
function smallerRoom(used: number, { messages }: ChatRequest, { contextTokens }: JudgeFailure): number {
  if (contextTokens === undefined) return Math.floor(used / 2);
  // A quarter is left for the answer, and for the error of our estimate.
  const instructions = promptTokensOf(messages) - used;
  return Math.floor(Math.min(0.75 * used, Math.max(0.75 * contextTokens - instructions, SMALLEST_ROOM)));
}

/** Turns evaluators' questions into as few calls as it can. */
export class Judge {
  readonly client: JudgeClient;
  readonly #config: JudgeConfig;
  readonly #pending = new Map<object, Pending[]>();
  readonly #limits = new PromptLimits();

  constructor(config: JudgeConfig, key: string, onUsage: ((usage: Usage) => void) | undefined) {
    this.#config = config;
    this.client = new JudgeClient(config, key, onUsage);
  }

  /** Questions of one batch that are asked before the next `await` can share a call. Rejects only on abort. */
  ask(question: Question, turn: Turn, model: string, caller: TurnCaller): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const party = caller.separateCalls ? (question.party ?? question.key) : undefined;
      const pending: Pending = { question, turn, model, party, caller, resolve, reject };
      if (this.#pending.get(caller.batch)?.push(pending)) return;
      this.#pending.set(caller.batch, [pending]);
      queueMicrotask(() => this.#flush(caller.batch));
    });
  }

  /**
   * One call. Where the model says that the prompt is too long, it is drafted again, shorter.
   * With a `failure`, the reply has only the parts that were finished, if any.
   */
  async call(
    model: string,
    draft: Draft,
    caller: Caller,
    isUsable: (reply: JsonObject) => boolean,
  ): Promise<{ reply: JsonObject; shortened: string[]; failure?: JudgeFailure }> {
    const configured = this.#config.max_input_tokens;
    const known = Math.min(configured, this.#limits.roomOf(model));
    let isContextFull = false;
    for (let room = known; ;) {
      const { request, text, shortened } = draft(maskerFor(this.#config), room);
      if (room === known && known < configured && shortened.length > 0) this.#limits.use(model);
      try {
        const reply = await this.client.ask(request, caller, isUsable);
        if (isContextFull) this.#limits.learn(model, room);
        return { reply, shortened };
      } catch (error) {
        if (!(error instanceof JudgeFailure)) throw error;
        room = smallerRoom(Math.min(room, estimateTokens(text)), request, error);
        isContextFull = error.isContextFull;
        if (!error.isTooLong || room < SMALLEST_ROOM) return { reply: error.finished, shortened, failure: error };
      }
    }
  }

  #flush(batch: object): void {
    const all = this.#pending.get(batch)!;
    this.#pending.delete(batch);
    const fail = (members: Pending[], error: unknown): void => members.forEach((member) => member.reject(error));
    try {
      for (const call of groupIntoCalls(all)) this.#answer(call).catch((error) => fail(call.members, error));
    } catch (error) {
      fail(all, error);
    }
  }

  async #answer({ members, questions, material }: Call<Pending>): Promise<void> {
    const { model, turn, caller } = members[0]!;
    const closing = [...questions.flatMap(({ note }) => note ?? []), 'Grade the data above by your criteria.'].join(
      ' ',
    );
    const draft: Draft = (mask, room) => {
      const { text, shortened } = renderMaterial(material, mask, room);
      const request: ChatRequest = {
        model,
        messages: [
          { role: 'system', content: instructionsFor(questions, turn.level === 'conversation') },
          { role: 'user', content: `${text}\n\n${closing}` },
        ],
        schema: schemaFor(questions),
        maxTokens: TOKENS_PER_ANSWER * (questions.length + 1),
        temperature: 0,
      };
      return { request, text, shortened };
    };
    const spend = (usage: Usage): void =>
      members.forEach((member, index) => member.caller.spend(shareOf(usage, index, members.length)));
    const read = (question: Question, reply: JsonObject): Answer | undefined =>
      readAnswer(question, reply, questions.length === 1);
    const { reply, shortened, failure } = await this.call(model, draft, { ...caller, spend }, (answered) =>
      questions.every((question) => read(question, answered)),
    );
    for (const member of members) {
      const { question } = member;
      const answer = read(question, reply);
      member.resolve(
        answer
          ? { ...answer, shortened: shortened.filter((name) => question.sees.some((section) => section === name)) }
          : (failure ??
              new JudgeFailure('verdict_invalid', `The judge gave no score on the scale for ${question.key}.`)),
      );
    }
  }
}
