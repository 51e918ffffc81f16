import type { Message } from '../model/turn.ts';

/** What was written by any of `roles`, a text for each part. */
export function textsOf(messages: Message[], ...roles: Message['role'][]): string[] {
  return messages
    .filter(({ role }) => roles.includes(role))
    .flatMap(({ parts }) => parts.flatMap((part) => (part.type === 'text' ? [part.text] : [])));
}
