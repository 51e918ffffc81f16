import type { JudgeConfig } from '../../config/sections/judge.ts';
import { createMasker } from '../../privacy/mask.ts';

const DATA_URL = /data:([a-z]+)\/[\w.+-]+;base64,[\w+/=-]+/g;
const BASE64_RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{1000}[A-Za-z0-9+/=]*/g;

/** Encoded files say nothing to a judge and cost a token for every two or three characters. */
function withoutBinary(text: string): string {
  return text
    .replaceAll(DATA_URL, '[$1]')
    .replaceAll(BASE64_RUN, (run) => (/[a-z]/.test(run) && /[A-Z]/.test(run) ? '[binary data]' : run));
}

/** What all judged text passes through before it leaves. One is made per call, so its placeholders agree. */
export function maskerFor({ content }: JudgeConfig): (text: string) => string {
  if (content === 'keep') return withoutBinary;
  const mask = createMasker(content === 'redact' ? 'personal' : 'secrets');
  return (text) => mask(withoutBinary(text));
}
