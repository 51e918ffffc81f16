import { crc32 } from 'node:zlib';
import type { Turn } from '../model/turn.ts';
import type { PastTurn } from './trace.ts';

/** Enough to recognise a question again without keeping its text. */
export function fingerprint(text: string | null): number {
  return crc32(text ?? '') | 0;
}

/** What is kept of a closed turn. One read back from the store comes without the calls that it was built from. */
export function pastTurnOf(turn: Turn, wasSide: boolean = turn.skip?.reason === 'unfinished'): PastTurn {
  return {
    question: fingerprint(turn.query),
    start: turn.startTime,
    end: turn.endTime,
    serviceName: turn.serviceName,
    usedTools: turn.toolCalls.length > 0,
    wasAnswered: turn.response !== null,
    wasSide,
    spanId: turn.spanId,
  };
}
