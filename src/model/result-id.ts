import { hash } from 'node:crypto';
import type { Criterion } from './result.ts';
import type { Turn } from './turn.ts';

/** Derived from what was judged and how, so that a replay or another replica arrives at the same id. */
export function resultId(
  { traceId, answerSpanId, level }: Pick<Turn, 'traceId' | 'answerSpanId' | 'level'>,
  evalName: string,
  { name, fingerprint }: Pick<Criterion, 'name' | 'fingerprint'>,
): string {
  return hash('sha256', `${traceId}\0${answerSpanId}\0${level}\0${evalName}\0${name}\0${fingerprint}`).slice(0, 32);
}
