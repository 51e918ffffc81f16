import { ask, request, type Scenario } from './plan.ts';
import { BRIDGE, NOTES, TIDES } from './scenarios.ts';

const QUESTION = 'Can I take my bicycle on the night ferry?';
const ANSWER = 'Yes, bicycles travel free on the night ferry. Please board ten minutes early.';

const answer = ask({ query: QUESTION, replies: [{ text: ANSWER }] });
const side = (agent: string, system: string, query: string, text: string) =>
  ask({ side: true, agent, system, query, replies: [{ text }] });

const router = side('router', 'Pick the department for this message: travel, cargo or billing.', QUESTION, 'travel');
const title = side(
  'titler',
  'Write a title of at most five words for this chat.',
  `User: ${QUESTION}\nAssistant: ${ANSWER}`,
  'Bicycles on the night ferry',
);
const guardrail = side(
  'guardrail',
  'Check the reply below against company policy.',
  ANSWER,
  'The reply makes no promise that the company cannot keep, names no customer, and gives no legal advice, so it may be sent as it is.',
);
const specialist = (agent: string, query: string, text: string) =>
  side(agent, `You are the ${agent} specialist.`, query, text);
const weather = specialist(
  'weather',
  'Give the forecast for the strait tonight.',
  'Wind force three, clear skies, and good visibility until dawn.',
);
const timetable = specialist(
  'timetable',
  'List the sailings tonight.',
  'There are sailings at 21:00 and 23:30, both from pier two.',
);
const tonight = { query: 'Should I sail tonight?', text: 'Yes: it is calm, so take the 21:00.' };

const VERDICT = '{"answer":"Yes, bicycles travel free.","confident":true}';

/** Shapes that only a framework can make. */
export const FRAMEWORK_SCENARIOS: Record<string, Scenario> = {
  guarded: {
    steps: [{ ...answer, guards: [router, guardrail] }],
    note: "The side calls are inside the answering agent's own span.",
  },
  'output-tool': {
    steps: [{ ...answer, json: true, replies: [{ text: VERDICT, outputTool: 'final_result' }] }],
    note: 'The model gives its answer as the arguments of a tool call.',
  },
};

/** Shapes that production traffic has and tutorials do not. Any library that has the feature can run them. */
export const MESSY_SCENARIOS: Record<string, Scenario> = {
  'router-title': { steps: [request(router, answer, title)] },
  guardrail: { steps: [request(answer, guardrail)], note: 'The verdict is longer than the answer.' },
  'title-of-question': {
    steps: [request(answer, { ...title, query: QUESTION })],
    note: 'The title call comes last and is given only the question.',
  },
  rewrite: {
    steps: [
      request(
        side('rewriter', 'Rewrite the message as a clear, complete question.', 'bike on nite boat ok??', QUESTION),
        { ...answer, typed: 'bike on nite boat ok??' },
        guardrail,
      ),
    ],
    note: 'The answering call is given the rewritten question; the turn has what the user typed.',
  },
  'rewrite-for-search': {
    steps: [
      request(
        side('rewriter', 'Turn the message into a search query.', BRIDGE.query, 'Wendle footbridge length span metres'),
        ask({ ...BRIDGE, system: `Answer only from these notes:\n${NOTES.join('\n')}` }),
      ),
    ],
    note: 'The search query is longer than the answer.',
  },
  'router-tools-guardrail': {
    steps: [request({ ...router, query: TIDES.query }, TIDES, { ...guardrail, query: TIDES.replies.at(-1)!.text! })],
  },
  retry: { steps: [request({ ...answer, retries: 2, replies: [{ status: 429 }, { status: 500 }, { text: ANSWER }] })] },
  fallback: {
    steps: [request({ ...answer, fallbackModel: 'gpt-4.1-nano', replies: [{ status: 503 }, { text: ANSWER }] })],
  },
  choices: {
    steps: [
      { ...answer, n: 3, replies: [{ text: ANSWER, alternatives: ['Bicycles are welcome.', 'Yes, at no charge.'] }] },
    ],
    note: 'The app shows the first of three choices.',
  },
  structured: {
    steps: [
      request(router, {
        ...answer,
        json: true,
        replies: [{ text: VERDICT }],
      }),
    ],
  },
  reasoning: {
    steps: [{ ...answer, replies: [{ reasoning: 'The tariff lists bicycles as free luggage.', text: ANSWER }] }],
  },
  'embeddings-only': { steps: [request({ op: 'embed', text: NOTES[0] }, { op: 'embed', text: NOTES[1] })] },
  'unseen-parent': { steps: [{ ...request(TIDES), unseenParent: true }] },
  websocket: {
    steps: [
      {
        ...request(
          ...Array.from({ length: 20 }, (_, index) =>
            ask({
              conversation: 'conv_socket',
              query: `Is berth ${index + 1} free?`,
              replies: [{ text: `Berth ${index + 1} is ${index % 3 ? 'free' : 'taken'}.` }],
            }),
          ),
          { op: 'hold' },
        ),
        name: 'WEBSOCKET /chat',
      },
    ],
  },
  'parallel-subagents': {
    steps: [
      request(
        ask({
          query: tonight.query,
          specialists: [weather, timetable],
          replies: [
            {
              calls: [weather, timetable].map(({ agent }) => ({ name: 'ask_specialist', arguments: { name: agent } })),
            },
            { text: tonight.text },
          ],
        }),
      ),
    ],
  },
  'fan-out': {
    steps: [
      request(
        { op: 'span', name: 'research', kind: 'INTERNAL', parallel: true, steps: [weather, timetable] },
        ask({
          system: `Answer from these reports:\n${weather.replies[0].text}\n${timetable.replies[0].text}`,
          query: tonight.query,
          replies: [{ text: tonight.text }],
        }),
      ),
    ],
    note: 'App code, not a tool call, runs two agents at once and gives their reports to a third.',
  },
  'two-services': {
    steps: [
      request(
        router,
        {
          op: 'span',
          name: 'POST',
          kind: 'CLIENT',
          steps: [{ op: 'service', name: 'travel-service', steps: [request(answer)] }],
        },
        title,
      ),
    ],
    expect: { service_name: 'travel-service' },
    note: 'A gateway routes and writes the title; a second service answers, and exports first.',
  },
  truncated: {
    env: { OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '256' },
    steps: [
      request({ ...answer, query: `${QUESTION} ${'It is a long tandem with a trailer. '.repeat(12)}Is that allowed?` }),
    ],
    note: "The SDK's length limit cut the input messages in the middle of their JSON.",
  },
  'rag-system-prompt': {
    steps: [request(ask({ ...BRIDGE, system: `Answer only from these notes:\n${NOTES.join('\n')}` }))],
  },
  'rag-tool-result': {
    steps: [
      request(
        ask({
          query: BRIDGE.query,
          tools: { search_notes: { footbridge: NOTES } },
          replies: [{ calls: [{ name: 'search_notes', arguments: { topic: 'footbridge' } }] }, ...BRIDGE.replies],
        }),
      ),
    ],
  },
};
