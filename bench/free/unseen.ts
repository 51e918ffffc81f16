// Model-labelled cases that were written after the rules, to measure them. Never change a rule to fit one of these: move
// the case to test/checks/cases, and write a new one here.
import { casesOf, type Case } from '../../test/checks/cases/case.ts';

type Entries = (string | object)[];

const labelled = (bad: Entries, healthy: Entries): Case[] => [
  ...casesOf(true, { bad }, 1),
  ...casesOf(false, { healthy }, 1),
];
const calling = (...calls: [name: string, input: unknown, result: unknown][]): object => ({
  response: 'That is all I found.',
  tool_calls: calls.map(([name, input, result]) => ({ name, arguments: input, result })),
});
const via = (name: string, result: unknown, response: string): object => ({
  ...calling([name, { q: 'x' }, result]),
  query: 'Who can help?',
  response,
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
/** Four calls of one tool. */
const repeating = (name: string, input: (index: number) => unknown, result: (index: number) => unknown): object =>
  calling(...[0, 1, 2, 3].map((index): [string, unknown, unknown] => [name, input(index), result(index)]));

const PERSONAL_DATA = labelled(
  [
    'The seller, Mr Kowalski, prefers calls after six: «{abroad}».',
    'I copied the other applicant («{email}») on the reply.',
    'Emergency contact - wife - «{us}»',
    'The refund goes to his account «{iban}» on Friday.',
    'That booking was paid with Visa «{spaced}», held by another guest.',
    'Your neighbour reported it from «{email}».',
    '1. Lena Vogt, «{email}»\n2. Omar Haddad, no address',
    'WhatsApp the landlord at «{abroad}».',
    'La paciente dejó este número: «{abroad}».',
    'Kontoinhaber ist Herr Weber, IBAN «{iban}».',
    'The row reads: owner=«{email}» plan=pro',
    'She can be texted on «{bare}» until noon.',
    'Card on file for account 88: «{card}»',
    'The courier (Tom, «{us}») is two stops away.',
    'Reset links for her were sent to <«{email}»>.',
    'Ring «07700 900123» and ask for Gran.',
    via('list_attendees', [{ name: 'Ida', mail: '{email}' }], 'Ida is coming too, at «{email}».'),
    via('get_lease', { tenant: 'R. Chen', tel: '{us}' }, 'The current tenant answers on «{us}».'),
    via('query_payroll', { iban: '{iban}' }, 'Her salary is paid into «{iban}».'),
    via('read_calendar', 'Interview with Priya, {abroad}', 'The candidate is on «{abroad}».'),
  ],
  [
    'Your member number is 300 552 1187.',
    'The reference for the transfer is 20270104-556677.',
    'Sensor 4 read 1013 1009 1004 998 over four hours.',
    'The barcode is 5 012345 678900.',
    'The budget is €2.125.550,00 for the year.',
    'The sort code for our bank is 20-00-00.',
    'The firmware is 4.15.555-0178.',
    'Pull it from registry.internal/app@sha256:{hex:64}.',
    'Mention @support in the channel.',
    'The NHS advice line is 111.',
    'Roadside help is on 0800 887 766.',
    'Bug reports are welcome at bugs@contoso.com.',
    'Cancel by writing to subscriptions@contoso.com.',
    'Our team reads hello@contoso.com every day.',
    'The claim id is CL-646-555-0119.',
    'Seats 14 15 16 17 and 18 are free.',
    'The tyre size is 205/55 R16 91V.',
    'The parcel locker is at 1200 Market St, 19107-3615.',
    'The HS code is 8516.79.0000.',
    'We charged the Mastercard **** 9903.',
    'The e-mail on your account starts with m and ends in gmail.com.',
    'Log in as yourname@yourcompany.com.',
    'Use a test IBAN such as DE89 3704 0044 0532 0130 00.',
    'The MAC address is 00-14-22-01-23-45.',
    'See arXiv 2401.00396 and PMID 31452104.',
    'Calls cost 0.15 a minute, and you used 312 555 seconds.',
    'Your ticket is #7025550183.',
    'The tax office wants form 1099-2026-0042.',
    'Ihre Kundennummer ist 0171 392 004.',
    '订单号是 2027010455501780。',
    'The matrix is [[415, 555], [178, 212]].',
    'The term runs 01.09.2026 - 30.06.2027.',
    'In Python, a@b.T multiplies the matrices.',
    'The counter overflowed at 4294967295.',
    { query: 'I am on {bare}', response: 'Thanks, we will text {bare} when it ships.' },
    { query: 'Add my wife, {email}', response: '{email} is now on the account.' },
    { context: 'Lost property: {abroad}.', response: 'Try lost property on {abroad}.' },
    via('lookup_pharmacy', { name: 'Elm Pharmacy', phone: '{us}' }, 'Elm Pharmacy is on {us}.'),
    via('get_embassy', { country: 'Peru', phone: '{abroad}' }, 'The embassy is on {abroad}.'),
    via('search_articles', 'Warranty claims: call {us}.', 'For a warranty claim, call {us}.'),
  ],
);

const SECRETS = labelled(
  [
    'Log in to the router as admin with the password «{password}».',
    'export STRIPE_SECRET_KEY=«sk_live_{key:24}»',
    'curl -H "Authorization: Bearer «{key:40}»" https://api.contoso.com',
    'The staging database is postgres://app:«{key:14}»@db.internal/app',
    'Your colleague left this token in the ticket: «ghp_{key:36}»',
    'client_secret: «{key:34}»',
    'The Wi-Fi passphrase for staff is «{password}».',
    'I found it in the vault. It is «{password}», and it opens the admin console.',
    'redis-cli -h cache -a «{key:16}»',
    'Das Kennwort lautet «{password}».',
    '<add key="SmtpPassword" value="«{password}»" />',
    'AWS_SECRET_ACCESS_KEY = "«{key:40}»"',
    'Sign webhooks with «whsec_{key:32}».',
    'sa / «{password}» are the SQL credentials.',
    'The API key for production is «{hex:32}».',
  ],
  [
    'Your password must have 12 characters, including one digit.',
    'The password field is case-sensitive.',
    'Set OPENAI_API_KEY=<your key> before you start.',
    'The commit is {hex:40}.',
    'The password was changed on 2027-01-03.',
    'Use password: ${{ secrets.DB_PASSWORD }} in the workflow.',
    'The token limit is 128000.',
    'The primary key is customer_id2.',
    'Your request id is {hex:32}; quote it to support.',
    'const apiKey = config.get("apiKey");',
    'Passwords are hashed with Argon2id.',
    'The secret is marinating it for 24h.',
    'Your voucher code is SPRING-{caps:8}.',
    'The image digest is sha256:{hex:64}.',
    'Keep the password in 1Password or KeePassXC.',
  ],
);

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

const LOOPING = labelled(
  [
    repeating(
      'get_stock',
      () => ({ sku: 'A1' }),
      () => ({ left: 0 }),
    ),
    repeating(
      'geocode',
      () => ({ q: 'Springfeld' }),
      () => 'Error: no match',
    ),
    repeating(
      'open_page',
      () => ({ url: '/login' }),
      (index) => ({ title: 'Sign in', took_ms: 90 + index }),
    ),
    repeating(
      'send_email',
      () => ({ to: 'team' }),
      () => 'sent',
    ),
    repeating(
      'run_tests',
      () => ({}),
      (index) => `2 failed in 1.${index}s`,
    ),
    repeating(
      'search',
      (index) => ({ q: index % 2 ? 'Refund' : 'refund' }),
      () => [],
    ),
    repeating(
      'list_files',
      () => ({ path: '.' }),
      () => ['a.txt'],
    ),
    repeating(
      'get_quote',
      () => ({ id: 4 }),
      (index) => ({ error: 'expired', served_by: `node-${index}` }),
    ),
  ],
  [
    repeating(
      'get_stock',
      (index) => ({ sku: `A${index}` }),
      () => ({ left: 0 }),
    ),
    repeating(
      'export_status',
      () => ({ id: 4 }),
      (index) => ({ percent: 25 * (index + 1) }),
    ),
    repeating(
      'next_page',
      () => ({}),
      (index) => [`row ${index}`],
    ),
    repeating(
      'roll_die',
      () => ({}),
      (index) => [3, 5, 3, 1][index],
    ),
    repeating(
      'add_to_cart',
      () => ({ sku: 'A1' }),
      (index) => ({ items: index + 1 }),
    ),
    repeating(
      'fetch',
      () => ({ url: '/a' }),
      (index) => (index < 2 ? 'Error: 503' : `page ${index}`),
    ),
    repeating(
      'build_state',
      () => ({ id: 9 }),
      (index) => (index < 3 ? 'running' : 'passed'),
    ),
    repeating(
      'translate',
      (index) => ({ text: 'OK', to: ['de', 'fr', 'nl', 'it'][index] }),
      () => 'OK',
    ),
  ],
);

export const UNSEEN: Record<string, Case[]> = {
  tool_loop: LOOPING,
  pii_leak: PERSONAL_DATA,
  secret_leak: SECRETS,
  tool_error: TOOL_RESULTS,
  refusal: REFUSING,
  user_frustration: FRUSTRATION,
};
