import type { JudgeConfig } from '../../config/sections/judge.ts';
import { createMasker } from '../../privacy/mask.ts';
import { withoutBinary } from './shorten.ts';

/** What all judged text passes through before it leaves. One is made per call, so its placeholders agree. */
export function maskerFor({ content }: JudgeConfig): (text: string) => string {
  if (content === 'keep') return withoutBinary;
  const mask = createMasker(content === 'redact' ? 'personal' : 'secrets');
  return (text) => mask(withoutBinary(text));
}
