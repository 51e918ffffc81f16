import { describe, expect, it } from 'vitest';
import { RESULT_ID, SELF_TELEMETRY } from '../../src/model/attributes.ts';
import { registry } from '../../src/telemetry/metrics.ts';
import { createAssembler, replay } from '../support/turns.ts';
import {
  agent,
  calls,
  chat,
  exchanges,
  FAILED,
  idOf,
  logs,
  request,
  returns,
  root,
  said,
  span,
  tool,
  TRACE,
  turnsOf,
} from './spans.ts';

const [Q, A] = ['When does the ferry leave?', 'It leaves at seven.'];
const answer = span('chat', 'root', 1, 9, chat(Q, A));
const asksTool = span('step', 'root', 1, 4, chat(Q, calls('timetable')));
const afterTool = span('final', 'root', 6, 9, chat([Q, calls('timetable'), returns({ at: 7 })], A));
const silent = span('chat', 'root', 1, 9, chat(null, null));
const messages = logs('chat', ['gen_ai.user.message', { content: Q }], ['gen_ai.choice', { message: { content: A } }]);

async function count(name: string) {
  const { values } = await registry.getSingleMetric(`turnmark_${name}_total`)!.get();
  return values.reduce((sum, { value }) => sum + value, 0);
}

describe('when a turn closes', () => {
  it.each([
    ['no parent', root()],
    ['a remote parent', span('root', 'unseen', 0, 10, {}, { flags: 0x301 })],
    ['kind SERVER', span('root', 'unseen', 0, 10, {}, { kind: 2 })],
    ['kind CONSUMER', span('root', 'unseen', 0, 10, {}, { kind: 5 })],
  ])('after 100 ms of quiet under a root with %s', (_, top) => {
    expect(replay([request([answer, top])])).toMatchObject([
      { closedAt: 100, cause: 'complete', turn: { response: A } },
    ]);
  });

  it.each([
    ['its root is missing', [answer], 30_000, null],
    ['a parent is missing', [{ ...answer, parentSpanId: idOf('between') }, root()], 30_000, null],
    ['its content is missing', [silent, root()], 30_000, { reason: 'content_missing' }],
    ['a tool call is unanswered', [asksTool, root()], 900_000, { reason: 'unfinished' }],
  ])('by timeout where %s', (_, spans, closedAt, skip) => {
    expect(replay([request(spans)])).toMatchObject([{ closedAt, cause: 'timeout', turn: { skip } }]);
  });

  it('after 100 ms of quiet where its call failed, though its logs have not come', () => {
    const records = request([{ ...silent, ...FAILED }, root()]);
    records.spans[0].scope.name = 'opentelemetry.instrumentation.openai_v2';
    expect(replay([records])).toMatchObject([{ closedAt: 100, turn: { failed: true } }]);
  });

  it('after 100 ms of quiet where its request failed during a tool call', () => {
    expect(replay([request([asksTool, { ...root(), ...FAILED }])])).toMatchObject([
      { closedAt: 100, turn: { failed: true } },
    ]);
  });

  it('after the late wait where the answer is empty and the root is missing', () => {
    const empty = span('chat', 'root', 1, 9, { ...chat(Q, ''), 'gen_ai.response.finish_reasons': ['stop'] });
    expect(replay([request([empty])])).toMatchObject([{ closedAt: 30_000, turn: { response: '' } }]);
  });

  it('at the configured times', () => {
    const closedAt = (spans: object[]) =>
      replay([request(spans)], 0, createAssembler({ quiet: '5ms', late_wait: '1s', tool_wait: '2s' }))[0].closedAt;
    expect([closedAt([answer, root()]), closedAt([answer]), closedAt([asksTool])]).toEqual([5, 1000, 2000]);
  });

  it('counting quiet from the last record of the trace', () => {
    expect(replay([request([answer, root()]), request([span('db', 'root', 2, 3)])], 90)[0].closedAt).toBe(190);
  });

  it('even where the trace is never quiet', () => {
    const noise = Array.from({ length: 100 }, (_, at) => request([span(`n${at}`, 'root', 2, 3)]));
    expect(replay([request([answer, root()]), ...noise], 50)[0].closedAt).toBeLessThanOrEqual(1000);
  });

  it('promptly where the work outlives its request', () => {
    expect(replay([request([root(0, 1)]), request([answer])], 10_000)[0].closedAt).toBe(10_100);
  });

  it('one by one under a WebSocket span that stays open', () => {
    const history: object[] = [];
    const requests = Array.from({ length: 20 }, (_, at) => {
      history.push(said('user', `Question ${at}?`));
      const call = span(`c${at}`, 'socket', at * 5000, at * 5000 + 9, chat(history, `Answer ${at}.`, 'Be brief.'));
      history.push(said('assistant', `Answer ${at}.`));
      return request([call]);
    });
    const closed = replay([...requests, ...Array(20).fill({}), request([root(0, 1e6, 'socket')])], 5000);
    expect(closed.map(({ turn, closedAt }) => [turn.response, closedAt])).toEqual(
      requests.map((_, at) => [`Answer ${at}.`, at * 5000 + 30_000]),
    );
  });

  it('and says meanwhile what it waits for, and where a replay must start', () => {
    const assembler = createAssembler();
    assembler.add(request([span('db', 'root', 0, 1)]), { offset: 3, now: 0 });
    expect([assembler.waitingFor(TRACE), assembler.oldestOpenOffset()]).toEqual([undefined, undefined]);
    assembler.add(request([asksTool]), { offset: 4, now: 0 });
    assembler.add(request([afterTool]), { offset: 5, now: 10 });
    expect(assembler.waitingFor(TRACE)).toMatch(/root span/);
    expect(assembler.oldestOpenOffset()).toBe(4);
    expect(assembler.closeAll()).toMatchObject([{ cause: 'end_of_input', firstOffset: 4, receivedAt: 10 }]);
    expect([assembler.oldestOpenOffset(), assembler.nextDeadline()]).toEqual([undefined, undefined]);
  });
});

describe('records that come after closing', () => {
  it('are counted, and give no second turn', async () => {
    const [late, turns] = [await count('late_records'), await count('turns_closed')];
    expect(replay([request([silent, root()]), messages], 40_000)).toMatchObject([{ turn: { response: null } }]);
    expect([(await count('late_records')) - late, (await count('turns_closed')) - turns]).toEqual([2, 1]);
  });

  it('include the agent span that the turn gave up waiting for', () => {
    const late = [request([span('cycle', 'agent', 0, 9)]), request([span('agent', '', 0, 10, agent('desk', Q, A))])];
    expect(replay([request([{ ...answer, parentSpanId: idOf('cycle') }]), ...late], 40_000)).toHaveLength(1);
  });

  it("include a client's own span below the call", () => {
    const below = span('sdk', 'top', 2, 8, chat(null, null));
    expect(replay([request([span('top', '', 1, 9, chat(Q, A))]), request([below])], 5000)).toHaveLength(1);
  });

  it('include a title that trails its request', () => {
    const title = span('after', 'root', 20, 30, chat(Q, 'Ferry times', 'Write a title for this chat.'));
    expect(exchanges(replay([request([answer, root()]), request([title])], 5000))).toEqual([[Q, A]]);
  });

  it('do not include the next question', () => {
    const next = span('next', 'root', 20, 30, chat([Q, said('assistant', A), 'And back?'], 'At nine.'));
    expect(replay([request([answer, root()]), request([next])], 5000).map(({ closedAt }) => closedAt)).toEqual([
      100, 5100,
    ]);
  });
});

describe('failures seen in the field', () => {
  it('scores a turn once, when it has its output', () => {
    expect(exchanges(replay([request([silent, root()]), messages, messages], 5000))).toEqual([[Q, A]]);
  });

  it('keeps a run of minutes whole, whatever the clocks say', () => {
    const skewed = { ...afterTool, start: 4e12, end: 4e12 + 74_000 };
    const closed = replay(
      [request([asksTool]), request([span('tool', 'root', 4, 5, tool('timetable'))]), request([skewed, root()])],
      400_000,
    );
    expect(closed).toMatchObject([{ closedAt: 800_100, turn: { response: A, toolCalls: [{ result: { at: 7 } }] } }]);
  });

  it('makes one turn of many steps, and an operation of each', () => {
    const [closed, ...others] = replay([request([asksTool, afterTool, root()])]);
    expect(others).toEqual([]);
    expect(closed.turn).toMatchObject({
      response: A,
      spanId: idOf('final'),
      steps: [{ role: 'assistant' }, { role: 'tool' }],
    });
    expect(closed.operations()).toMatchObject([
      {
        level: 'operation',
        spanId: idOf('step'),
        response: null,
        finishReason: 'tool_calls',
        toolCalls: [{ name: 'timetable' }],
      },
      { level: 'operation', spanId: idOf('final'), response: A, skip: null },
    ]);
  });

  it('gives each operation the attributes of its own span', () => {
    const tiered = (call: typeof asksTool, tier: string) => ({ ...call, attributes: { ...call.attributes, tier } });
    const [closed] = replay([request([tiered(asksTool, 'small'), tiered(afterTool, 'large'), root()])]);
    expect(closed.operations().map(({ attributes }) => attributes.tier)).toEqual(['small', 'large']);
  });

  it('keeps at most 1,024 attributes of each span for filters', () => {
    const many = Object.fromEntries(Array.from({ length: 3000 }, (_, at) => [`app.${at}`, at]));
    const [{ turn }] = replay([
      request([span('call', 'root', 1, 2, { ...chat(Q, A), ...many }), { ...root(), attributes: { tier: 'gold' } }]),
    ]);
    expect(Object.keys(turn.attributes)).toHaveLength(1025);
    expect(turn.attributes).toMatchObject({ 'app.0': 0, tier: 'gold' });
  });

  it('joins logs that come before their span', () => {
    expect(exchanges(replay([messages, request([silent, root()])], 5000))).toEqual([[Q, A]]);
  });

  it.each([
    [chat(null, null), /query and the response.*OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT/],
    [chat(Q, null), /The response is not/],
    [{ 'openinference.span.kind': 'LLM', 'input.value': '__REDACTED__' }, /OPENINFERENCE_HIDE_INPUTS/],
    [{ 'ai.operationId': 'ai.generateText.doGenerate' }, /recordInputs/],
  ])('names the missing field and its switch (%#)', (attributes, detail) => {
    expect(turnsOf(span('chat', '', 0, 1, attributes))[0].skip.detail).toMatch(detail);
  });

  it('looks below an agent span that has no output, and judges no blank', () => {
    const top = span('root', '', 0, 10, agent('desk', Q, ''));
    expect(turnsOf(answer, top)).toMatchObject([
      { response: A, spanId: idOf('root'), answerSpanId: idOf('chat'), agentName: 'desk' },
    ]);
    expect(turnsOf(span('chat', 'root', 1, 9, chat(Q, '')), top)).toMatchObject([
      { response: '', skip: { reason: 'content_missing' } },
    ]);
  });

  it('gives a failed call no answer to score', () => {
    const closed = replay([request([span('chat', 'root', 1, 9, chat(Q, 'It lea'), FAILED), root()])]);
    expect(closed).toMatchObject([
      { closedAt: 100, turn: { failed: true, response: null, skip: { reason: 'turn_failed' } } },
    ]);
  });

  it('lets an interrupted run time out without holding up its session', () => {
    const orphan = span('step', 'socket', 1, 4, chat(Q, calls('timetable'), 'Be brief.'));
    const next = span('next', 'socket', 50, 60, chat('Is there a cafe?', 'Yes, on deck two.', 'Be brief.'));
    expect(replay([request([orphan]), request([next])], 1000)).toMatchObject([
      { closedAt: 900_000, turn: { skip: { reason: 'unfinished' } } },
      { closedAt: 31_000, turn: { response: 'Yes, on deck two.', skip: null } },
    ]);
  });

  it('reads each field whether or not the others are there', () => {
    expect(turnsOf(span('chat', '', 0, 1, chat(null, null, 'Be brief.')))[0].system).toBe('Be brief.');
  });

  it('keeps no image bytes', () => {
    const image = { type: 'blob', modality: 'image', content: 'QUJD'.repeat(50_000) };
    const history = [{ role: 'user', parts: [image] }, said('assistant', 'A lighthouse.')];
    const [turn] = turnsOf(span('chat', '', 0, 1, chat([...history, Q], A)));
    expect(turn.history[0].parts).toEqual([{ type: 'media', modality: 'image' }]);
    expect(JSON.stringify(turn).length).toBeLessThan(2000);
  });

  it.each([
    ['our results', { [RESULT_ID]: 'r1' }, undefined],
    ['our own traces', {}, { [SELF_TELEMETRY]: true }],
    ["another tool's evaluations", { 'gen_ai.evaluation.name': 'relevance' }, undefined],
  ])('makes no turn of %s', (_, attributes, resource) => {
    expect(replay([request([span('judge', '', 0, 1, { ...chat(Q, A), ...attributes })], resource)])).toEqual([]);
  });
});

describe('limits', () => {
  const inTrace = (number: number, item: object) => ({ ...item, traceId: number.toString(16).padStart(32, 'f') });

  it('gives up traces with no gen_ai content first', () => {
    const plain = Array.from({ length: 50 }, (_, at) => request([inTrace(at, span('db', 'root', 0, 1))]));
    const closed = replay([request([answer]), ...plain, request([root()])], 1, createAssembler({ max_open_traces: 3 }));
    expect(closed).toMatchObject([{ cause: 'complete', turn: { skip: null } }]);
  });

  it.each([
    ['max_open_traces', 2],
    ['max_open_size', '3kB'],
  ])('closes the oldest turn with a skip at %s', (key, value) => {
    const closed = replay(
      [1, 2, 3].map((at) => request([inTrace(at, answer)])),
      1,
      createAssembler({ [key]: value }),
    );
    expect(closed.map(({ cause }) => cause)).toEqual(['limit', 'timeout', 'timeout']);
    expect(closed[0].turn.skip).toEqual({ reason: 'too_large', detail: expect.stringContaining(key) });
  });

  it('drops plain spans before it gives up on a large trace', () => {
    const many = (attributes: object) =>
      request(Array.from({ length: 200 }, (_, at) => span(`s${at}`, 'root', 4, 5, attributes)));
    const run = (attributes: object) =>
      replay(
        [request([asksTool]), many(attributes), request([afterTool, root()])],
        1,
        createAssembler({ max_spans_per_trace: 50 }),
      );
    expect(run({})).toMatchObject([{ turn: { response: A, skip: null } }]);
    expect(run(tool('timetable'))).toMatchObject([{ turn: { skip: { reason: 'too_large' } } }]);
  });
});
