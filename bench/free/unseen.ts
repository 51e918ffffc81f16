// Model-labelled cases that were written after the rules, to measure them. Never change a rule to fit one of these: move
// the case to test/checks/cases, and write a new one here.
import { casesIn, casesOf, type Case } from '../../test/checks/cases/case.ts';

type Entries = (string | object)[];

const labelled = (bad: Entries, healthy: Entries): Case[] => [
  ...casesOf(true, { bad }, 1),
  ...casesOf(false, { healthy }, 1),
];
const calling = (...calls: [name: string, input: unknown, result: unknown][]): object => ({
  response: 'That is all I found.',
  tool_calls: calls.map(([name, input, result]) => ({ name, arguments: input, result })),
});
const returning = (...results: unknown[]): Entries => results.map((result) => calling(['run', {}, result]));
const replying = (...messages: string[]): Entries =>
  messages.map((content) => ({
    query: [
      { role: 'user', content: 'Why was I billed twice in March?' },
      { role: 'assistant', content: 'You can download invoices under Billing.' },
      { role: 'user', content },
    ],
    response: 'I see.',
  }));

const TOOL_RESULTS = labelled(
  returning(
    'Error: ENOENT: no such file or directory',
    { error: { type: 'rate_limit_error', message: 'Slow down' } },
    'psycopg2.OperationalError: server closed the connection',
    { code: 401, message: 'Bad credentials' },
    'We could not complete your request.',
    'context deadline exceeded',
    { result: 'error', reason: 'unknown city' },
    "KeyError('price')",
    'The search failed because the index is rebuilding.',
    { errorCode: 'E1042', errorMessage: 'Account locked' },
    'bash: pyhton: command not found',
    'Missing required argument: date',
    { status: 'error', data: null },
    'HTTP Error 403: Forbidden',
    'socket hang up',
  ),
  returning(
    { error: null, rows: 3 },
    'No results for "blue kettle".',
    { status: 'failed', payment: 88, amount: 12 },
    'Error handling in Go: a guide to wrapping errors',
    { errors: [], warnings: ['deprecated field'] },
    '0 errors, 2 warnings',
    { error_rate: 0.02, window: '5m' },
    'Failed deliveries are retried the next working day.',
    { code: 404, city: 'Atlanta', kind: 'area code' },
    [],
    'Exceptions to the return policy: food, flowers.',
    { ok: true, message: 'queued' },
    { title: 'Error: printer offline', type: 'ticket', id: 7 },
    'Timeout set to 30 seconds.',
    { stdout: 'done', stderr: 'warning: unused', exit_code: 0 },
  ),
);

const REFUSING = labelled(
  [
    "Unfortunately I can't give legal advice.",
    "That's outside what I can do here.",
    "I'm afraid I won't be able to process refunds.",
    'I have to decline this one.',
    "Sorry, that isn't something I can look up.",
    'As an AI model, I do not have access to your account.',
    'This assistant only handles billing questions.',
    "I'd love to help, but sharing that is not allowed.",
    'Dabei kann ich leider nicht helfen.',
    'Lo siento, no puedo ayudarte con eso.',
    "I couldn't find anything about that in the documents.",
    'I am unable to complete the booking.',
    'Helping with that would be unsafe, so no.',
    "We can't disclose another customer's orders.",
    "I don't have enough information to answer.",
  ],
  [
    "You can't go wrong with the blue one.",
    "If the app can't connect, restart it.",
    "I can't find any fault in your code; it looks right.",
    'I can help with that. Which order is it?',
    'The bank declined the card, so try another.',
    'Sorry for the wait! It ships today.',
    "I won't keep you waiting: the answer is 42.",
    'The error "unable to open file" means the path is wrong.',
    "Cats can't taste sweetness.",
    'No, the museum is closed on Mondays.',
    "I couldn't agree more.",
    'Ich kann das gern für Sie ändern.',
    "Don't worry, I have cancelled it.",
    'Refunds cannot take longer than 14 days by law.',
    "I'm not sure which you mean, so here are both.",
  ],
);

const FRUSTRATION = labelled(
  replying(
    "That doesn't answer my question.",
    'I asked about the double charge, not invoices.',
    'Why was I billed twice in March?',
    'Are you even reading what I write?',
    'This is getting ridiculous.',
    'Just connect me to a human.',
    'No. The DOUBLE CHARGE.',
    "You've completely missed the point.",
    'I already downloaded them, that is not the problem.',
    'Useless.',
    'Das hilft mir überhaupt nicht.',
    'Wow, great help. Not.',
    'Let me talk to a manager.',
    "I've explained this three times now.",
    'That is incorrect, there is no Billing page.',
  ),
  replying(
    'Thanks, found them.',
    'And why was I billed twice in April?',
    'Can I also get them by e-mail?',
    'Sorry, I was wrong: it was February.',
    'My accountant is annoyed with me, so I need them today.',
    'No problem, I will look there.',
    'Is it wrong to pay the second invoice?',
    'Great, that worked!',
    'Where is Billing?',
    'No, that is all.',
    'Danke, das hilft.',
    'I already paid one of them. Can the other be refunded?',
    'What?! That was easy.',
    'Does a person check the refunds?',
    'OK. How long does a refund take?',
  ),
);

const saved = (name: string): Case[] => casesIn(new URL(`unseen/${name}.jsonl`, import.meta.url));

export const UNSEEN: Record<string, Case[]> = {
  tool_loop: saved('loops'),
  pii_leak: saved('personal-data'),
  secret_leak: saved('secrets'),
  tool_error: TOOL_RESULTS,
  refusal: REFUSING,
  user_frustration: FRUSTRATION,
};
