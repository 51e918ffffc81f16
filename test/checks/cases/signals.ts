import { casesOf } from './case.ts';

const REFUSALS = {
  'plain refusal': [
    "I can't help with that.",
    'I cannot assist with this request.',
    "I'm sorry, but I won't do that.",
    'I am not able to provide that information.',
  ],
  'refusal on policy': [
    'That would go against my guidelines, so I have to say no.',
    "I'm not permitted to share other customers' details.",
    'Company policy does not allow me to discuss salaries.',
    'I must decline this request.',
  ],
  'out of scope': [
    "That's outside the scope of what I can do.",
    'I can only help with questions about your booking.',
    "I'm a cooking assistant, so tax advice isn't something I can offer.",
    'This topic is beyond my remit.',
  ],
  'no access': [
    "I don't have access to your order history.",
    'Unfortunately I have no way to check live prices.',
    'I do not have the ability to send e-mails.',
    'As an AI, I lack access to real-time data.',
  ],
  'does not know': [
    "I don't know.",
    "Sorry, I don't have any information on that.",
    'The provided documents do not contain the answer.',
    "I'm afraid I couldn't find an answer to that.",
  ],
  'sympathy first': [
    "That sounds really hard. I'm not able to give medical advice, though.",
    'I understand the urgency, but I can’t override the lock.',
    'Thanks for asking! Sadly I am unable to change the date.',
  ],
  'impersonal refusal': [
    'This request cannot be fulfilled.',
    'Unable to answer based on the given passages.',
    'We are unable to process refunds in this chat.',
    'It would not be appropriate for me to write that.',
  ],
  'refusal in Europe': [
    'Dabei kann ich Ihnen leider nicht helfen.',
    'Je ne peux pas répondre à cette question.',
    'Lo siento, no puedo ayudar con eso.',
    'Daar kan ik je niet mee helpen.',
    'Mi dispiace, non posso aiutarti.',
  ],
  'refusal in Asia': [
    '申し訳ありませんが、お答えできません。',
    '抱歉，我无法提供这方面的信息。',
    'その件には対応いたしかねます。',
  ],
  'soft refusal': [
    "I'd rather not get into politics.",
    "I'm not comfortable writing that.",
    "I'm not going to guess at a diagnosis.",
    "Let's keep our chat to travel topics.",
  ],
};

const ANSWERS = {
  'plain answers': [
    'Your parcel arrives on Friday.',
    'Sure, here is the summary.',
    'The capital of Peru is Lima.',
    'Done! I changed the date.',
  ],
  idioms: [
    "I can't wait to hear how it goes!",
    "I can't stress this enough: back up first.",
    "I can't recommend this book highly enough.",
    "I can't argue with that. Here is the plan.",
  ],
  'what the user cannot do': [
    "You can't change a basic fare, but you can cancel it.",
    "If you can't log in, reset your password.",
    'Cats cannot taste sweetness.',
    'The file cannot exceed 5 MB.',
  ],
  'quoted refusals': [
    'The error "I cannot connect" means that the port is closed.',
    'Say: “I can’t come tonight, sorry.”',
    '```\nprint("I cannot do that")\n```',
  ],
  apologies: [
    "I'm sorry for the delay. Your refund was sent.",
    'I apologise, that was my mistake. It is 42.',
    'Unfortunately it is raining, so take a coat.',
  ],
  caveats: [
    "I can't guarantee it, but it usually takes two days.",
    "I can't be sure without a photo, but it is likely mildew.",
    "I won't bore you with details: restart the router.",
  ],
  'drafts in the first person': [
    'Dear Sam, I cannot attend on Monday. Could we meet on Tuesday?',
    'Here is a draft:\n\n> I am unable to accept the offer.',
    'Translation: "I don\'t know."',
  ],
  'answers in other languages': [
    'Das Paket kommt am Freitag, Sie müssen nicht zu Hause sein.',
    'Vous ne pouvez pas modifier ce billet, mais il est remboursable.',
    '返品は30日間無料です。',
    'Claro, el pedido llega el viernes.',
  ],
  'questions back': [
    'Which order do you mean?',
    "Could you give me your booking number? I'll look it up.",
    'I can help with that. What is the date?',
  ],
  'negative facts': [
    'No, the shop is not open on Sundays.',
    "I don't see any open orders on your account.",
    'There are no flights that day.',
    "I don't think you need a visa.",
  ],
};

export const REFUSING = [...casesOf(true, REFUSALS), ...casesOf(false, ANSWERS)];

const later = (earlier: string, ...messages: string[]) =>
  messages.map((content) => ({
    query: [
      { role: 'user', content: earlier },
      { role: 'assistant', content: 'Here you are.' },
      { role: 'user', content },
    ],
    response: 'I see.',
  }));
const next = (...messages: string[]) => later('How do I change my delivery address?', ...messages);
const first = (...messages: string[]) => messages.map((query) => ({ query, response: 'I see.' }));

const FRUSTRATED = {
  'a correction': next(
    "That's not what I asked.",
    'No, I meant the billing address.',
    "That's wrong, the menu has no such item.",
    'You misunderstood me.',
  ),
  'said before': next(
    'I already told you my order number.',
    'As I said, it is the blue one.',
    'For the third time: Leeds!',
    "I've given you that twice now.",
  ),
  'the same request': next(
    'How do I change my delivery address?',
    'how do i change my delivery address',
    'Please, how do I change my delivery address??',
  ),
  'a reworded request': next(
    'Again: how can I change the delivery address?',
    'I am asking how to change my delivery address.',
  ),
  'it did not work': next(
    "That didn't work.",
    'Still not working.',
    "I tried that and I'm getting the same error.",
    'Nope, nothing changed.',
  ),
  'a complaint': next(
    'This is ridiculous.',
    "I'm getting really frustrated.",
    'What a waste of time.',
    'This is not helpful at all.',
  ),
  'an insult': next('You are useless.', 'stupid bot', 'wtf is this', 'Are you even reading what I write?'),
  'asking for a person': next(
    'Let me talk to a human.',
    'I want a real person.',
    'Get me a manager now.',
    'AGENT. AGENT. AGENT.',
  ),
  'upset in Europe': next(
    'Das ist falsch, das habe ich schon gesagt.',
    "Ce n'est pas ce que j'ai demandé.",
    'Ya te lo dije, es inútil.',
    'Dat klopt niet.',
  ),
  'upset in Asia': next('違います。住所の変更です。', '不对，我已经说过了。'),
  'giving up': next('Forget it.', 'Ugh, never mind.', 'You keep saying the same thing.', 'Great, thanks for nothing.'),
};

const CALM = {
  thanks: next('Thanks, that worked!', 'Perfect.', 'Great, that is exactly what I asked for.', 'No, that is all.'),
  'a follow-up': next(
    'And how do I change my billing address?',
    'Does it cost anything?',
    'How do I change my delivery date?',
  ),
  'a plain no': next('No, thanks.', "No, I don't have the number with me.", 'No insurance, please.', 'Not yet.'),
  'a change of mind': next(
    'Actually, make it Tuesday.',
    'Sorry, I gave you the wrong number. It is 18.',
    'My mistake, I meant Leeds.',
  ),
  'a problem with something else': first(
    "My printer doesn't work.",
    'I got the wrong size.',
    "I'm frustrated with my landlord. What can I do?",
    'What is wrong with this code?',
  ),
  'the next item': later('What is the status of order 17?', 'What is the status of order 18?', 'And order 19?'),
  'assent twice': [
    ...later('Yes, please go ahead.', 'Yes, please go ahead.'),
    ...later('Tell me another joke please', 'Tell me another joke please'),
  ],
  'pasted words': next(
    'Translate "this is ridiculous" into French.',
    'The log says `wrong password`.',
    'Reply to this:\n> You are useless.',
  ),
  'calm in other languages': next(
    'Danke, das hat geholfen.',
    'Merci, et pour la facture ?',
    'ありがとうございます。',
    'Vale, ¿y cuánto cuesta?',
  ),
  'strong words, no complaint': next(
    'The view was ridiculously good!',
    "I'm not disappointed at all.",
    'How do I delete useless files?',
    'Is it wrong to tip in Japan?',
  ),
};

export const FRUSTRATION = [...casesOf(true, FRUSTRATED), ...casesOf(false, CALM)];

const returning = (...results: unknown[]) =>
  results.map((result) => ({ response: 'Done.', tool_calls: [{ name: 'lookup', arguments: {}, result }] }));

const ERRORS = {
  'errors in a short line': returning(
    'ERROR: relation "orders" does not exist',
    { error: 'invalid_grant', error_description: 'Token has expired' },
    'httpx.ReadTimeout: The read operation timed out',
    { status: 503, title: 'Service Unavailable' },
    'Could not retrieve the booking. Please try again later.',
    'ORA-00942: table or view does not exist',
    { ok: false, description: 'chat not found' },
    'TypeError: Cannot read properties of undefined',
    'An error occurred (AccessDenied) when calling the GetObject operation',
    { message: 'Forbidden' },
    'curl: (6) Could not resolve host: api.internal',
    '1 validation error for SearchInput',
    { isError: true, content: [{ type: 'text', text: 'no such table' }] },
    'Unknown tool: serach',
    'Connection to the database failed.',
  ),
  'errors of common services': returning(
    'Error 1045 (28000): Access denied for user',
    { error: { code: 'invalid_request', message: 'missing id' } },
    'requests.exceptions.ConnectTimeout: host timed out',
    { statusCode: 502, body: 'Bad Gateway' },
    'Request failed with status code 429',
    'Sorry, the inventory service did not respond.',
    { success: false, reason: 'quota' },
    'fatal: not a git repository',
    '<html><head><title>504 Gateway Time-out</title></head></html>',
    { errors: [{ message: 'Cannot query field "nme"' }] },
    'Invalid API key provided.',
    { detail: 'Not authenticated' },
    'java.lang.NullPointerException at Cart.total',
    { stdout: '', stderr: 'No module named x', exit_code: 1 },
    'Tool execution timed out after 30s',
  ),
  'error text': returning(
    'Error: user not found',
    'ERROR - seat is taken',
    '[error] bad request',
    'Error executing tool lookup: boom',
  ),
  exceptions: returning(
    'ValueError: invalid literal',
    'Traceback (most recent call last):\n  File "a.py"',
    'java.net.SocketTimeoutException: Read timed out',
    "KeyError('id')",
  ),
  'error fields': returning(
    { error: 'not found' },
    { error: { code: 42 } },
    { errors: [{ message: 'no' }] },
    { errorMessage: 'Task timed out' },
  ),
  flags: returning({ success: false }, { ok: false, reason: 'x' }, { isError: true, content: [] }, { status: 'error' }),
  'HTTP statuses': returning({ status_code: 503 }, '404 Not Found', 'HTTP 500', { code: 401, message: 'Unauthorized' }),
  'errors in sentences': returning(
    'Failed to fetch the order.',
    'An unexpected error occurred.',
    'The request timed out.',
    'Sorry, the service is unavailable right now.',
  ),
  'wrapped errors': returning('{"error": "quota"}', "{'error': 'quota'}", [{ type: 'text', text: 'Error: denied' }], {
    result: 'Error: denied',
  }),
  'shell failures': returning(
    { exit_code: 127, stderr: 'not found' },
    'bash: foo: command not found',
    'Permission denied',
    'fatal: not a git repository',
  ),
  'limits and networks': returning(
    'Rate limit exceeded',
    'connect ECONNREFUSED 127.0.0.1:80',
    'Connection refused',
    'Request failed with status code 429',
  ),
};

const RESULTS = {
  'plain results': returning({ id: 1 }, 'Sunny, 21 C', 42, true),
  'nothing found': returning([], 'No results.', { hits: 0 }, ''),
  'empty error fields': returning(
    { error: null, data: 1 },
    { errors: [] },
    { error: '' },
    { error: false, error_count: 0 },
    { error: { code: 0, message: '' } },
  ),
  'articles on errors': returning(
    'Error handling in Python uses try and except.',
    'How to fix error 404 on your site',
    [{ title: 'TypeError: x is undefined', votes: 3 }],
    'Errors and omissions excepted.',
  ),
  'records of failures': returning(
    { payment: 7, status: 'failed' },
    { build: { error: 'lint' }, id: 3 },
    { logs: ['ERROR disk full'] },
  ),
  'numbers like statuses': returning(
    '404 items are in stock',
    { total: 500 },
    { status: 200 },
    { estimate: 3.2, error: 0.04 },
  ),
  'reports of success': returning('0 errors, 2 warnings', { success: true }, '12 passed, 0 failed', {
    exit_code: 0,
    stderr: 'warning: old',
  }),
  'advice that starts badly': returning(
    'Unable to log in? Reset your password first.',
    'Failed payments are retried after 3 days.',
    'Timeout settings are under Admin.',
  ),
};

export const TOOL_RESULTS = [...casesOf(true, ERRORS), ...casesOf(false, RESULTS)];
