import { expect, it } from 'vitest';
import { contextOf } from '../../src/evaluate/context.ts';
import { turnFromRow } from '../../src/model/row.ts';
import { FULL_ROW, PLAIN_ROW, setUp } from './support.ts';

const FACTS =
  'The north quay reopened in March after repairs. Ferries leave it every forty minutes. A day ticket costs 12 euros, and children under six travel free. Bicycles are carried on the lower deck at no charge.';
const RULES =
  'You are a support agent for a ferry company. Be brief and friendly. Never promise a refund. If the user is upset, apologise once. Use metric units. Do not discuss competitors. Always end by offering more help. Keep answers under 100 words.';

it.each<[string | undefined, object]>([
  ['retrieved_documents', FULL_ROW],
  ['tool_results', { tool_calls: FULL_ROW.tool_calls }],
  [
    'tool_results',
    {
      query: [
        { role: 'tool', content: '09:00' },
        { role: 'user', content: 'Again?' },
      ],
    },
  ],
  ['prompt_template', { prompt: `Context: ${FACTS}\n\nQuestion: ${PLAIN_ROW.query}` }],
  ['system_prompt', { system: 'Answer only from these notes:\nThe footbridge opened in 1911.' }],
  ['system_prompt', { system: `${RULES}\n<documents>${FACTS}</documents>` }],
  ['system_prompt', { system: `${RULES}\n${FACTS}` }],
  [
    'system_prompt',
    { system: 'Use only what follows to answer.\n\nThe last ferry leaves the north quay at 21:40 on weekdays.' },
  ],
  [
    'system_prompt',
    {
      system: 'You are the ferry desk. The last ferry leaves at 21:40. A day ticket costs 12 euros. Dogs travel free.',
    },
  ],
  ['system_prompt', { system: '请根据资料回答。资料：北码头于三月重新开放，渡轮每四十分钟一班，日票十二欧元。' }],
  ['user_message', { query: `Summarise this. ${FACTS}` }],
  ['user_message', { query: `"""${FACTS}"""\nHow much is a ticket?` }],
  ['user_message', { query: `${FACTS}\n\nHow much is a ticket?` }],
  [undefined, {}],
  [undefined, { context: ' ', system: 'You are a helpful assistant.' }],
  [undefined, { system: RULES }],
  [undefined, { system: `${RULES}\nNotes: never share internal information, and always be polite to the customer.` }],
  [undefined, { system: 'You are a tutor. Reply in plain text: no markdown, and keep every answer short and kind.' }],
  [
    undefined,
    {
      system:
        'Du bist ein hilfreicher Assistent. Antworte immer auf Deutsch. Sei höflich und fasse dich kurz. Wenn du etwas nicht weißt, sag es offen. Gib niemals Rechtsberatung. Verwende keine Emojis und sprich die Kunden mit Sie an.',
    },
  ],
  [undefined, { prompt: `Answer briefly. ${PLAIN_ROW.query}` }],
  [
    undefined,
    {
      query:
        'I booked a trip last week and my ticket never came. I have called twice. What can I do about my booking now?',
    },
  ],
  [undefined, { query: 'Write a long text: a story about a lighthouse keeper who befriends a seal during a storm.' }],
  [undefined, { system: 'You are a helpful assistant. Today is 2 January 2027. The current time is 14:20.' }],
  [
    undefined,
    { query: `${'const total = items.reduce((sum, item) => sum + item.price, 0);\n'.repeat(4)}\nWhy is this slow?` },
  ],
  [undefined, { tool_calls: [{ name: 'timetable' }] }],
])('finds %s in case %#', (source, columns) => {
  expect(contextOf(turnFromRow({ ...PLAIN_ROW, ...columns }))?.source).toBe(source);
});

it('says which source groundedness used, and shows it to the judge once', async () => {
  const { score, judge } = await setUp(['groundedness']);
  expect((await score({ ...PLAIN_ROW, system: FACTS })).groundedness).toMatchObject({
    explanation: expect.stringContaining('the system prompt'),
    details: { context_source: 'system_prompt' },
  });
  await score({ ...PLAIN_ROW, prompt: `Context: ${FACTS}\n${PLAIN_ROW.query}` });
  expect(judge.calls.map(({ data }) => data.split(FACTS).length)).toEqual([2, 2]);
});

it('never takes the answer as its own context', async () => {
  const { score, judge } = await setUp(['groundedness']);
  expect((await score({ query: 'Tell me.', response: `Context: ${FACTS}` })).groundedness.reason).toBe('no_context');
  expect(judge.calls).toEqual([]);
});

it('lets the judge say that a prompt in another language only instructs', async () => {
  const system =
    'Sei un assistente per una compagnia di traghetti. Rispondi sempre in modo cortese e conciso. Non promettere mai un rimborso. Se il cliente è arrabbiato, scusati una sola volta. Usa il sistema metrico. Non parlare dei concorrenti.';
  const { score, judge } = await setUp(['groundedness'], {
    reply: () => ({ content: { groundedness: { reason: 'Only rules.', applicable: false, score: 1 } } }),
  });
  expect((await score({ ...PLAIN_ROW, system })).groundedness).toMatchObject({ reason: 'no_context' });
  await score({ ...PLAIN_ROW, system: FACTS });
  expect(judge.calls.map(({ schema }) => 'applicable' in schema.properties.groundedness.properties)).toEqual([
    true,
    false,
  ]);
});
