import { createTurn } from '../../src/model/turn.ts';
import { newSpanId, newTraceId } from './otlp.ts';

export const sampleTurn = (known = {}) =>
  createTurn({
    traceId: newTraceId(),
    spanId: newSpanId(),
    startTime: Date.now() - 900,
    endTime: Date.now() - 100,
    serviceName: 'ferry-desk',
    resource: { 'service.name': 'ferry-desk', 'service.version': '2.1.0' },
    agentName: 'timetable',
    agentId: 'agent-7',
    agentVersion: '3',
    conversationId: 'conv-1',
    responseId: 'resp-1',
    model: 'app-model',
    ...known,
  });

export const sampleResult = (known = {}): any => ({
  id: newTraceId(),
  evalName: 'quality',
  probability: 0.25,
  time: Date.now(),
  criterion: {
    name: 'relevance',
    evaluator: 'builtin.relevance',
    version: '1',
    fingerprint: 'f',
    scale: { type: 'ordinal', min: 1, max: 5, direction: 'increase', threshold: 3 },
    judgeModel: 'judge-model',
  },
  outcome: { status: 'scored', score: 4, passed: true, explanation: 'It names the ferry that was asked about.' },
  ...known,
});

export const ERRORED = { status: 'errored', cause: 'judge_timeout', detail: 'The judge did not answer in time.' };
export const ALL_SHAPES: any = { shapes: ['span', 'event', 'trace'], comment: false };
