// Some frameworks make the model speak a format of their own. These turn a scripted reply into that format.
import { flatten, type Reply, type Scenario } from '../agents/plan.ts';

/** The model's replies that stand for one scripted reply. */
export type Protocol = (reply: Reply) => Reply[];

const json = JSON.stringify;

function inText(call: (name: string, args: object, thought: string) => string, answer: (text: string) => string[]) {
  return ({ text, calls }: Reply): Reply[] =>
    (calls?.map((each) => call(each.name, each.arguments, text ?? 'One more to look up.')) ?? answer(text!)).map(
      (said) => ({ text: said }),
    );
}

export const REACT: Protocol = inText(
  (name, args, thought) => `Thought: ${thought}\nAction: ${name}\nAction Input: ${json(args)}`,
  (text) => [`Thought: I can answer now.\nFinal Answer: ${text}`],
);

export const BEEAI_REACT: Protocol = inText(
  (name, args, thought) => `Thought: ${thought}\nFunction Name: ${name}\nFunction Input: ${json(args)}\n`,
  (text) => [`Thought: I can answer now.\nFinal Answer: ${text}`],
);

export const CODE: Protocol = inText(
  (name, args, thought) => `Thought: ${thought}\n<code>\nprint(${name}(**${json(args)}))\n</code>`,
  (text) => [`Thought: I can answer now.\n<code>\nfinal_answer(${json(text)})\n</code>`],
);

const fields = (values: Record<string, string>) =>
  Object.entries({ ...values, completed: '' })
    .map(([name, value]) => `[[ ## ${name} ## ]]\n${value}`)
    .join('\n\n')
    .trim();
const dspyStep = (name: string, args: object, thought: string) =>
  fields({ next_thought: thought, tool_calls: json({ tool_calls: [{ name, args }] }) });

export const DSPY: Protocol = inText(dspyStep, (answer) => [dspyStep('submit', { answer }, 'I can answer now.')]);

export const DSPY_PREDICT: Protocol = ({ text }) => [{ text: fields({ plan: 'The desk knows this.', answer: text! }) }];

/** The model speaks as usual, and the texts are exported only within a template or a printed object. */
export const AS_USUAL: Protocol = (reply) => [reply];

/** The answer is the one argument of a call to `final_answer`. */
export const answerTool =
  (argument: string): Protocol =>
  (reply) =>
    reply.calls ? [reply] : [{ calls: [{ name: 'final_answer', arguments: { [argument]: reply.text! } }] }];

export function inProtocol(scenario: Scenario, protocol: Protocol): Scenario {
  const copy: Scenario = JSON.parse(json(scenario));
  for (const step of flatten(copy.steps)) {
    if (step.op !== 'ask') continue;
    step.shown = step.replies.at(-1)!.text ?? null;
    step.replies = step.replies.flatMap((reply) => (reply.offProtocol || reply.status ? [reply] : protocol(reply)));
  }
  return copy;
}
