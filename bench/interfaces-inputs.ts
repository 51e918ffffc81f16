// The inputs of interfaces.ts. A scale of 1 gives the size in an input's name, or a megabyte of text.
import { chatSpans, newSpanId } from '../test/support/otlp.ts';
import { seededRandom } from '../test/support/random.ts';

const random = seededRandom(1);
const below = (limit: number): number => Math.floor(random() * limit);
const pick = (from: string | string[]): string => from[below(from.length)]!;
export const times = <Value>(count: number, make: (index: number) => Value): Value[] =>
  Array.from({ length: count }, (_, index) => make(index));

const WORDS = `the a of to and in is for with your order refund ferry ticket leaves harbour morning evening price seat
  cabin booking changed cancelled weather delay luggage bicycle children weekend timetable island return`.split(/\s+/);
const KANA = 'あいうえおかきくけこさしすせそ船港朝夜切符予約天気';
export const sentence = (): string => `${times(12, () => pick(WORDS)).join(' ')}. `;

const rareWord = (): string => `Ka${times(5, () => pick('aeioulmnrst')).join('')}`;
const claim = (): string => `The ${rareWord()} ferry costs $${below(1e5)} and ${sentence()}`;

function repeating(piece: () => string): (scale: number) => string {
  return (scale) =>
    times(Math.ceil(((scale * 1e6) / Buffer.byteLength(times(50, piece).join(''))) * 50), piece).join('');
}

export const TEXTS: Record<string, (scale: number) => string> = {
  prose: repeating(sentence),
  japanese: repeating(() => `${times(20, () => pick(KANA)).join('')}。`),
  digits: repeating(() => `${below(1e4)}${pick(' -., ')}`),
  phones: repeating(() => `+44 20 7946 ${1000 + below(9000)}, `),
  addresses: repeating(() => `${pick(WORDS)}.${below(1e6)}@contoso.com, `),
  'one word': repeating(() => pick('abcdefXYZ0123')),
};

const message = (role: string, content: string) => ({ role, parts: [{ type: 'text', content }] });
const toolCall = (id: string) => ({ type: 'tool_call', id, name: 'search', arguments: { words: id } });

export function turnOf(response: string, query = sentence(), source = sentence()): any[] {
  const attributes = {
    'gen_ai.tool.definitions': JSON.stringify([{ name: 'search', parameters: { type: 'object' } }]),
    'gen_ai.input.messages': JSON.stringify([
      message('user', query),
      { role: 'assistant', parts: [toolCall('1')] },
      { role: 'tool', parts: [{ type: 'tool_call_response', id: '1', response: source }] },
    ]),
  };
  return chatSpans({ response, attributes });
}

const history = (scale: number) =>
  times(200 * scale + 1, (index) => ({ role: index % 2 ? 'assistant' : 'user', content: TEXTS.prose!(0.002) }));

/** A history in numbered attributes, as OpenInference and Traceloop write it. */
function numbered(scale: number, input: string, output: string, rest: object): any[] {
  const [call, root] = chatSpans();
  const entries = history(scale).flatMap((each, index) =>
    Object.entries(each).map(([key, value]) => [`${input.replace('N', String(index))}.${key}`, value]),
  );
  const answer = { [`${output}.role`]: 'assistant', [`${output}.content`]: sentence() };
  return [{ ...call, attributes: { ...rest, ...Object.fromEntries(entries), ...answer } }, root];
}

export const TRACES: Record<string, (scale: number) => any[]> = {
  usual: () => turnOf(sentence()),
  ...Object.fromEntries(
    Object.entries(TEXTS).map(([name, text]) => [`1 MB of ${name}`, (scale: number) => turnOf(text(scale))]),
  ),
  '1 MB of sources': (scale) =>
    turnOf(times(1000 * scale, claim).join(''), sentence(), times(10_000 * scale, claim).join('')),
  '1 MB of records': (scale) =>
    turnOf(
      times(1000 * scale, claim).join(''),
      sentence(),
      JSON.stringify(
        times(10_000 * scale, (id) => ({
          id,
          name: rareWord(),
          price: below(1e6) / 100,
          leaves: `2027-01-0${1 + below(9)}`,
          status: 'on time',
        })),
      ),
    ),
  '200 messages'(scale) {
    const messages = history(scale).map(({ role, content }) => message(role, content));
    return chatSpans({ attributes: { 'gen_ai.input.messages': JSON.stringify(messages) } });
  },
  '200 messages, OpenInference': (scale) =>
    numbered(scale, 'llm.input_messages.N.message', 'llm.output_messages.0.message', {
      'openinference.span.kind': 'LLM',
    }),
  '200 messages, Traceloop': (scale) =>
    numbered(scale, 'gen_ai.prompt.N', 'gen_ai.completion.0', {
      'llm.request.type': 'chat',
      'gen_ai.system': 'openai',
    }),
  '5,000 spans'(scale) {
    const [call, root] = chatSpans({ start: Date.now() - 20 });
    const tools = times(5000 * scale, (index) => ({
      ...call,
      spanId: newSpanId(),
      name: 'execute_tool search',
      attributes: {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': 'search',
        'gen_ai.tool.call.id': `call-${index}`,
        'gen_ai.tool.call.arguments': JSON.stringify({ page: index }),
        'gen_ai.tool.call.result': sentence(),
      },
    }));
    return [...tools, call, { ...root, attributes: { 'gen_ai.operation.name': 'invoke_agent' } }];
  },
  '30,000 attributes': (scale) =>
    chatSpans({ attributes: Object.fromEntries(times(30_000 * scale, (index) => [`app.value.${index}`, sentence()])) }),
};

export function datasetRows(count: number): object[] {
  return times(count, () => {
    const [query, response, ground_truth] = times(3, () => sentence() + sentence());
    return { query, response, ground_truth, human: { f1_score: random() < 0.5 } };
  });
}

/** Support chats of four turns, in five locales. A tool fails for some, and an address leaks in one locale. */
export function chats(count: number): any[][] {
  const subjects = times(60, rareWord);
  return times(count, (index) => {
    const [chat, leaks] = [index >> 2, random() < ((index >> 2) % 5 === 0 ? 0.2 : 0.03)];
    const query = index % 4 === 3 ? 'Yes please.' : `Where is my ${subjects[chat % 60]} ${pick(WORDS)}?`;
    const spans = turnOf(
      leaks ? 'Write to purser@mailbox.org.' : claim(),
      query,
      random() < 0.05 ? '{"error": "timeout"}' : claim(),
    );
    spans[1].attributes = {
      'gen_ai.conversation.id': `chat-${chat}`,
      'user.id': `user-${chat % 10}`,
      'app.locale': `l${chat % 5}`,
      'app.tenant': `t${chat % 150}`,
    };
    return spans;
  });
}

export const READS_SOURCES =
  'claims_supported context_overlap tool_error tool_loop tool_call_valid user_frustration pii_leak rule'.split(' ');
export const RULE = {
  name: 'rule',
  definition: {
    type: 'assert',
    expression: '!response.matches("refund.*never") && tool_calls.all(c, c.name != "pay")',
  },
};

const [asked, answered] = ['{{item.query}}', '{{item.response}}'];
const reference = { data_mapping: { ground_truth: asked } };
const given = (initialization_parameters: object) => ({ initialization_parameters });
const prompt = [{ role: 'user', content: answered }];

/** What an evaluator needs beside its name to score a live turn. `document_retrieval` cannot, and is timed skipping. */
export const PARAMETERS: Record<string, object> = {
  ...Object.fromEntries(
    'f1_score bleu_score gleu_score meteor_score similarity response_completeness'
      .split(' ')
      .map((name) => [name, reference]),
  ),
  rouge_score: { ...reference, ...given({ rouge_type: 'rougeL' }) },
  document_retrieval: {
    data_mapping: { retrieval_ground_truth: '{{item.context}}', retrieved_documents: '{{item.context}}' },
  },
  task_navigation_efficiency: { data_mapping: { expected_actions: '{{item.tool_calls}}' } },
  regex_match: given({ patterns: ['ferry \\d+ leaves'] }),
  label_model: given({ input: prompt, labels: ['calm', 'tense'], passing_labels: ['calm'] }),
  score_model: given({ input: prompt, pass_threshold: 0.5 }),
  string_check: given({ input: answered, reference: asked, operation: 'ilike' }),
  text_similarity: given({ input: answered, reference: asked, evaluation_metric: 'fuzzy_match' }),
};
