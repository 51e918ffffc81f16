// A scenario is a plan: steps that an app (python/harness.py, js/harness.mjs) carries out with a real library,
// and the replies that the model stand-in gives to each of them.

export interface Reply {
  text?: string;
  /** The candidates after the first, where `n` > 1. */
  alternatives?: string[];
  reasoning?: string;
  /** A name matches the one declared tool that ends with it, since frameworks add prefixes. */
  calls?: { name: string; arguments: Record<string, string> }[];
  /** What a file search run by the model's host found. */
  found?: string[];
  /** The text, which is JSON, is given as the arguments of a call to this tool. */
  outputTool?: string;
  status?: number;
  /** Sent as it is to a framework that expects a format of its own, which then tells the model to try again. */
  offProtocol?: boolean;
}

/** One run of an agent, or one request of a plain client with its tool loop. */
export interface Ask {
  op: 'ask';
  agent: string;
  system: string;
  query: string;
  replies: Reply[];
  /** Asks that share this id share their history, kept in the framework's own way. */
  conversation?: string;
  stream?: boolean;
  /** A PNG in base64, sent after the question. */
  image?: string;
  /** What each tool returns, by its one argument. */
  tools?: Record<string, Record<string, unknown>>;
  /** Run by the tool `ask_specialist`, which names one of them. */
  specialists?: Ask[];
  /** Side calls that the framework makes inside this run, before and after the answer. */
  guards?: [before: Ask, after: Ask];
  handoff?: { agent: string; system: string };
  /** Returned by the framework's own retriever, and added to the prompt. */
  documents?: string[];
  fileSearch?: boolean;
  retries?: number;
  fallbackModel?: string;
  n?: number;
  json?: boolean;
  /** The user never sees this answer. */
  side?: boolean;
  /** What the user typed, where the model is given something else. */
  typed?: string;
  /** What the user saw, where the model answers in a framework's own format. Null where the run fails. */
  shown?: string | null;
  /** Set by the stand-in. */
  url?: string;
}

export type Step =
  | Ask
  | { op: 'embed'; text: string; url?: string }
  | {
      op: 'span';
      name: string;
      kind: 'SERVER' | 'CLIENT' | 'INTERNAL';
      steps: Step[];
      unseenParent?: boolean;
      parallel?: boolean;
    }
  /** Carries out `steps` in a second process, under the current span. */
  | { op: 'service'; name: string; steps: Step[] }
  /** Holds everything open until the test lets go. */
  | { op: 'hold' };

export interface Scenario {
  steps: Step[];
  /** The app runs without its recipe's content variables. */
  contentOff?: boolean;
  env?: Record<string, string>;
  /** Overrides what `expectedTurns` derives for each turn. */
  expect?: Record<string, unknown>;
  note?: string;
}

export function ask(known: Partial<Ask> & Pick<Ask, 'query' | 'replies'>): Ask {
  return { op: 'ask', agent: 'harbour_desk', system: 'You are the desk of Marrowgate Harbour.', ...known };
}

export function request(...steps: Step[]): Step & { op: 'span' } {
  return { op: 'span', name: 'POST /chat', kind: 'SERVER', steps };
}

export function flatten(steps: Step[]): Step[] {
  return steps.flatMap((step) => [
    step,
    ...flatten(
      'steps' in step ? step.steps : step.op === 'ask' ? [...(step.specialists ?? []), ...(step.guards ?? [])] : [],
    ),
  ]);
}
