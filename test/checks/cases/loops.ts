import { casesOf } from './case.ts';

type Step = [name: string, input: unknown, result?: unknown];
const times = (count: number, make: (index: number) => Step[]) =>
  Array.from({ length: count }, (_, index) => make(index)).flat();
/** Each way of writing a family, at four lengths. */
const sized = (...ways: ((count: number) => Step[])[]) =>
  ways.flatMap((way) =>
    [3, 4, 6, 9].map((count) => ({
      response: 'That is where it stands.',
      tool_calls: way(count).map(([name, input, result]) => ({ name, arguments: input, result })),
    })),
  );
/** The same call `count` times, and then once more for each of `after`. */
const same =
  (name: string, input: unknown, result: (index: number) => unknown, ...after: unknown[]) =>
  (count: number): Step[] => [
    ...times(count, (index) => [[name, input, result(index)]]),
    ...after.map((last): Step => [name, input, last]),
  ];
const rounds = (make: (index: number) => Step[]) => (count: number) => times(count, make);
const id = (index: number) => (0x9e3779b1 * (index + 7)).toString(16);

const LOOPS = {
  'the same empty search': sized(
    same('search', { q: 'refund' }, () => []),
    same('find_flights', { to: 'OSL' }, () => 'No flights found'),
    same('kb', 'vpn', () => ({ hits: 0 })),
  ),
  'the same answer fetched again': sized(
    same('get_weather', { city: 'Rome' }, () => ({ c: 21 })),
    same('read_file', { path: 'a.py' }, () => 'import os'),
    same('calculate', { e: '2+2' }, () => 4),
  ),
  'the same error': sized(
    same('book', { seat: '4A' }, () => 'Error: seat taken'),
    same('http_get', { url: '/a' }, () => ({ status: 404 })),
    same('sql', { q: 'selct 1' }, () => ({ error: 'syntax' })),
  ),
  'errors with new request ids': sized(
    same('charge', { sum: 5 }, (n) => ({ error: 'declined', request_id: id(n) })),
    same('send', { to: 7 }, (n) => `Failed (trace ${id(n)})`),
    same('pay', {}, (n) => ({ ok: false, attempt: n + 1 })),
  ),
  'results with new timestamps': sized(
    same('get_stock', { sku: 1 }, (n) => ({ left: 0, at: `2027-01-04T10:00:0${n}Z` })),
    same('lookup', { k: 1 }, (n) => ({ rows: [], took_ms: 11 + n })),
    same('run_tests', {}, (n) => `1 failed in 0.${31 + n}s`),
  ),
  'two calls in turn': sized(
    rounds(() => [
      ['open', { p: 1 }, 'ok'],
      ['back', {}, 'ok'],
    ]),
    rounds(() => [
      ['get_user', { id: 1 }, { a: 1 }],
      ['get_order', { id: 2 }, null],
    ]),
    rounds(() => [
      ['transfer_to_sales', {}, 'ok'],
      ['transfer_to_billing', {}, 'ok'],
    ]),
  ),
  'a cycle of three': sized(
    rounds(() => [
      ['plan', {}, 'p'],
      ['search', { q: 'x' }, []],
      ['reflect', {}, 'retry'],
    ]),
    rounds(() => [
      ['ls', {}, 'a'],
      ['cat', { f: 'a' }, ''],
      ['cd', { d: '.' }, ''],
    ]),
  ),
  'the same edit again': sized(
    rounds(() => [
      ['edit', { to: 'x=1' }, 'ok'],
      ['test', {}, '1 failed'],
    ]),
    rounds(() => [
      ['bash', { c: 'pip install x' }, 'not found'],
      ['bash', { c: 'python a.py' }, 'ImportError'],
    ]),
  ),
  'an edit and its undoing': sized(
    (count) =>
      times(count + 3, (n) => [
        ['edit', { to: n % 2 }, 'ok'],
        ['test', {}, `fails ${n % 2}`],
      ]),
    (count) => times(count + 3, (n) => [['set_mode', { on: n % 2 }, 'set']]),
  ),
  'a job that never moves': sized(
    (count) => same('job_status', { id: 1 }, () => ({ state: 'queued' }))(count + 5),
    (count) =>
      times(count + 5, () => [
        ['sleep', { s: 5 }, 'ok'],
        ['poll', {}, 'pending'],
      ]),
  ),
  'a cursor that does not advance': sized(
    same('list', { cursor: 'c1' }, () => ({ items: [1], next: 'c1' })),
    same('next_page', {}, () => 'End of results'),
  ),
  'thoughts between repeats': sized(
    rounds((n) => [
      ['think', { thought: `Try ${n}` }, ''],
      ['search', { q: 'x' }, []],
    ]),
    rounds((n) => [
      ['log', { text: `again ${n}` }, 'ok'],
      ['get_bill', { id: 3 }, 'Error: none'],
    ]),
  ),
  'lookups between repeats': sized(
    rounds((n) => [
      ['search_docs', { q: `help ${n}` }, `page ${n}`],
      ['cancel', { id: 3 }, 'Error: not allowed'],
    ]),
    rounds((n) => [
      ['get_item', { n }, n],
      ['get_policy', {}, 'text'],
    ]),
  ),
  'arguments respelled': sized(
    rounds((n) => [['search', { q: n % 2 ? 'Refund  Policy' : `refund policy${' '.repeat(n)}` }, []]]),
    rounds((n) => [['find', n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }, 'none']]),
  ),
  'arguments with a new id': sized(
    rounds((n) => [['submit', { form: 1, request_id: id(n) }, 'Error: invalid']]),
    rounds((n) => [['query', { q: 'a', timestamp: 1_800_000_000 + n }, []]]),
  ),
  'results not captured': sized(
    same('search', { q: 'x' }, () => undefined),
    same('get_order', { id: 4 }, () => undefined),
  ),
  'a loop after real work': sized(
    (count) => [['login', {}, 'ok'], ['get_cart', {}, [1]], ...same('checkout', {}, () => 'Error: address')(count)],
    (count) => [...times(5, (n) => [['page', { n }, [n]]]), ...same('page', { n: 5 }, () => [])(count)],
  ),
  'a loop before giving up': sized(
    (count) => [...same('find', { q: 1 }, () => [])(count), ['handoff', {}, 'ok']],
    (count) => [...same('unlock', {}, () => 'denied')(count), ['create_ticket', { t: 'help' }, { id: 4 }]],
  ),
  'an action done again': sized(
    same('send_email', { to: 'ann' }, () => 'sent'),
    same('create_ticket', { t: 'Broken' }, (n) => ({ id: id(n), created: true })),
  ),
  'guesses that fail alike': sized(
    (count) => times(count + 4, (n) => [['get_user', { id: `ann${n}` }, 'Error: not authorised']]),
    (count) => times(count + 4, (n) => [['run', { flag: n }, { error: 'unknown command' }]]),
  ),
};

const PROGRESS = {
  'polling until done': sized(
    same('job_status', { id: 1 }, (n) => ({ state: n ? 'running' : 'queued' }), { state: 'done' }),
    same('get_export', {}, () => 'pending', 'ready: /f.csv'),
    same('check', {}, () => ({ done: false }), { done: true }),
  ),
  'polling with a percentage': sized(
    same('progress', {}, (n) => `${n * 10}%`),
    same('get_build', { id: 2 }, (n) => ({ step: n, of: 12 })),
    same('upload_state', {}, (n) => ({ bytes: 1000 * n })),
  ),
  'polling with pauses': sized(
    (count) =>
      times(count, (n) => [
        ['sleep', { s: 5 }, 'ok'],
        ['deploy_state', {}, n < count - 1 ? 'deploying' : 'live'],
      ]),
    (count) =>
      times(count, (n) => [
        ['bash', { c: 'sleep 10' }, ''],
        ['bash', { c: 'kubectl get pod' }, n < count - 1 ? 'ContainerCreating' : 'Running'],
      ]),
  ),
  'polling two jobs': sized((count) =>
    times(count, (n) => [
      ['status', { id: 1 }, n < count - 1 ? 'running' : 'ok'],
      ['status', { id: 2 }, n < count - 1 ? 'running' : 'failed'],
    ]),
  ),
  'polling in other words': sized(
    same('auftrag', {}, () => 'in Bearbeitung', 'fertig'),
    same('get_report', {}, () => ({ code: 202 }), { code: 200, rows: 4 }),
    same('inbox', {}, () => [], [{ code: 1 }]),
  ),
  'paging by cursor': sized(
    rounds((n) => [['list', { cursor: n }, { items: [n] }]]),
    rounds((n) => [['search', { q: 'a', offset: n * 20 }, [n]]]),
  ),
  'paging with hidden state': sized(
    same('next_page', {}, (n) => [`row ${n}`]),
    same('fetch_more', { size: 2 }, (n) => ({ ids: [id(n), id(n + 50)] })),
    same('read_chunk', { f: 'a' }, (n) => `Chapter ${n}`),
  ),
  'edit then test': sized(
    rounds((n) => [
      ['edit', { to: `v${n}` }, 'ok'],
      ['run_tests', {}, `${9 - n} failed`],
    ]),
    rounds((n) => [
      ['write_file', { text: n }, 'ok'],
      ['build', {}, 'ok'],
    ]),
    (count) =>
      times(count, (n) => [
        ['apply_patch', { p: n }, 'ok'],
        ['pytest', {}, n < count - 1 ? '1 failed' : 'passed'],
      ]),
  ),
  'edit then test in a shell': sized(
    rounds((n) => [
      ['bash', { c: `sed -i s/a/${n}/ f` }, ''],
      ['bash', { c: 'npm test' }, 'failing'],
    ]),
    rounds((n) => [
      ['python', { code: `fix(${n})` }, ''],
      ['python', { code: 'check()' }, 'ok'],
    ]),
  ),
  'a retry that works': sized(
    same('fetch', { u: 1 }, () => ({ error: 'timeout' }), { body: 'hi' }),
    same('pay', {}, () => 'Error 429: slow down', 'paid'),
  ),
  'scrolling a page': sized(
    rounds((n) => [
      ['scroll', { by: 500 }, 'ok'],
      ['screenshot', {}, `view ${n}`],
    ]),
    rounds((n) => [
      ['click', { on: 'Next' }, 'clicked'],
      ['get_text', {}, `Results ${n}`],
    ]),
  ),
  'the same tool for many things': sized(
    rounds((n) => [['get_order', { id: n }, { state: 'sent' }]]),
    rounds((n) => [['delete', { id: n }, 'ok']]),
    rounds((n) => [['find_flights', { day: n }, []]]),
  ),
  'random draws': sized(
    same('roll_die', {}, (n) => [4, 2, 4, 6, 1, 4, 3, 2, 5][n]),
    same('new_uuid', {}, (n) => `${id(n)}-${id(n + 1)}`),
    same('random_joke', {}, (n) => `Joke ${n}`),
  ),
  'working through a queue': sized(
    rounds((n) => [
      ['pop_task', {}, { task: n }],
      ['ack', {}, 'ok'],
    ]),
    rounds((n) => [
      ['next_email', {}, `Mail ${n}`],
      ['archive_current', {}, true],
    ]),
  ),
  'saving after each change': sized(
    rounds((n) => [
      ['add_row', { n }, 'ok'],
      ['save', {}, 'saved'],
    ]),
    rounds((n) => [
      ['update_cell', { n }, 'ok'],
      ['validate', {}, { valid: true }],
    ]),
  ),
  'reading what changes': sized(
    rounds((n) => [
      ['add_to_cart', { sku: n }, 'ok'],
      ['get_cart', {}, { items: n + 1 }],
    ]),
    same('get_price', { s: 'X' }, (n) => ({ price: 10 + n / 10 })),
    same('now', {}, (n) => `2027-01-04T10:0${n}:00Z`),
  ),
  'moving in steps': sized(
    same('move', { to: 'north' }, (n) => ({ y: n })),
    same('step', {}, (n) => `line ${n + 10}`),
    same('volume_up', {}, (n) => n + 3),
  ),
  'a second look': sized((count) => [
    ['get_user', {}, 'u'],
    ...times(count, (n) => [['get_trip', { n }, n]]),
    ['get_user', {}, 'u'],
  ]),
  'refining a search': sized(
    rounds((n) => [['search', { q: `tax rule ${'x'.repeat(n)}` }, n < 2 ? [] : [n]]]),
    rounds((n) => [['sql', { q: `select ${n}` }, n < 2 ? { error: `no column ${n}` } : [n]]]),
  ),
  'edits without captured results': sized(
    rounds((n) => [
      ['edit', { n }],
      ['test', {}],
    ]),
    same('next_page', {}, () => undefined),
    same('get_job_status', { id: 1 }, () => undefined),
  ),
  'following a log': sized(
    same('tail', { f: 'log' }, (n) => `10:00:0${n} step ${n} begun`),
    same('read_output', {}, (n) => (n % 2 ? '' : `line ${n}`)),
  ),
  'going home between tasks': sized(
    rounds((n) => [
      ['go_home', {}, 'home'],
      ['open_item', { n }, `Item ${n}`],
    ]),
    rounds((n) => [
      ['get_token', {}, 't'],
      ['post_invoice', { n }, 'ok'],
    ]),
  ),
};

export const LOOPING = [...casesOf(true, LOOPS), ...casesOf(false, PROGRESS)];
