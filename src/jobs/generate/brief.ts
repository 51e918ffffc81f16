import type { GenerationRequest } from '../../api/evals.ts';
import type { Config } from '../../config/load.ts';
import { evalSchema } from '../../config/sections/eval.ts';
import { UserError } from '../../model/errors.ts';
import type { Turn } from '../../model/turn.ts';
import { maskPersonalData } from '../../privacy/mask.ts';
import type { SourceContext } from '../runs/sources/context.ts';
import { retainedTurns } from '../runs/sources/traces.ts';

/** What is known of the agent. It is sent as JSON, so that text from traces cannot pass for instructions. */
export interface Brief {
  agent: string;
  what_to_test?: string | undefined;
  system_prompt?: string | undefined;
  tools?: { name: string; description: string | null }[];
  real_requests: string[];
}

const MOST_TRACES = 300;

/** Cut after masking, so that no half of a number is left behind. */
const excerpt = (text: string, length: number): string =>
  maskPersonalData(text.slice(0, length + 2000))
    .slice(0, length)
    .toWellFormed();

async function recentTurns(request: GenerationRequest, context: Omit<SourceContext, 'definition'>): Promise<Turn[]> {
  const lookback_hours = Math.min(Math.ceil(request.trace_days * 24), 87_600);
  const source = { type: 'traces', agent_name: request.target, max_traces: MOST_TRACES, lookback_hours };
  const definition = evalSchema.parse({ name: request.name, source, evaluators: [{ evaluator: 'unused' }] });
  const turns = await Array.fromAsync(retainedTurns({ ...context, definition }));
  return turns.filter(({ query }) => query?.trim());
}

function configuredPrompt({ targets }: Config, name: string): string | undefined {
  const target = targets[name];
  return target && 'api' in target ? target.instructions : undefined;
}

export async function gatherBrief(
  request: GenerationRequest,
  context: Omit<SourceContext, 'definition'>,
): Promise<Brief> {
  const { target: agent, instruction, from_traces } = request;
  const brief: Brief = {
    agent,
    what_to_test: instruction,
    system_prompt: configuredPrompt(context.config, agent),
    real_requests: [],
  };
  let why = 'None of its turns has a request.';
  let turns: Turn[] = [];
  if (from_traces ?? !instruction) {
    turns = await recentTurns(request, { ...context, note: (text) => void (why = text) }).catch((error: unknown) => {
      if (from_traces || !(error instanceof UserError && error.code === 'no_data')) throw error;
      return [];
    });
  }
  if (turns.length === 0) {
    if (from_traces) throw new UserError('no_data', `There are no traces of "${agent}" to generate from. ${why}`);
    if (!instruction && !brief.system_prompt) {
      context.note(`Nothing but its name is known of "${agent}", so the result is vague. Give --agent-instruction.`);
    }
    return brief;
  }
  const system = turns.find((turn) => turn.system)?.system;
  const tools = new Map(
    turns.flatMap(({ toolDefinitions }) => toolDefinitions).map((tool) => [tool.name, tool.description]),
  );
  return {
    ...brief,
    system_prompt: system ? excerpt(system, 8000) : brief.system_prompt,
    tools: [...tools].slice(0, 50).map(([name, text]) => ({ name, description: text && excerpt(text, 200) })),
    real_requests: [...new Set(turns.map(({ query }) => excerpt(query!, 500)))],
  };
}
