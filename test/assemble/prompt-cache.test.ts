import { expect, it } from 'vitest';
import { toExchange } from '../../src/assemble/messages/messages.ts';
import { messagesOfPrompt } from '../../src/assemble/messages/prompt-cache.ts';
import { structured } from '../../src/assemble/messages/values.ts';

const said = (role: string, content: string) => JSON.stringify({ role, content });
const SYSTEM = said('system', 'Be kind. '.repeat(500));

it('reads a prompt the same whichever prompt came before it', () => {
  const prompts = [
    `[${SYSTEM}]`,
    `[${SYSTEM},]`,
    `[${SYSTEM},,${said('user', 'a')}]`,
    `[${SYSTEM},${said('user', 'a')}]`,
    `[${SYSTEM},${said('user', 'b')}]`,
    `[${SYSTEM}, ${said('user', 'a')}]`,
    `[${SYSTEM},${said('user', 'a')}],[${said('user', 'b')}]`,
    `[${SYSTEM},{"role":"user","content":"}]`,
    `[${SYSTEM},${said('user', '}]')}]`,
    `[${SYSTEM},${said('user', 'a')},${said('assistant', 'c')}]`,
    `[${SYSTEM.replace('kind', 'fair')},${said('user', 'a')},${said('assistant', 'c')}]`,
  ];
  for (const before of prompts) {
    for (const prompt of prompts) {
      messagesOfPrompt(before)?.pop();
      const { messages } = toExchange(structured(prompt), 'user');
      expect(messagesOfPrompt(prompt) ?? []).toEqual(messages);
    }
  }
});

it('parses the history of a conversation once, with other conversations in between', () => {
  const opening = (id: number) => `[${SYSTEM},${said('user', `Question ${id}`)}`;
  const first = [1, 2, 3].map((id) => messagesOfPrompt(`${opening(id)}]`)!);
  for (const id of [1, 2, 3])
    expect(messagesOfPrompt(`${opening(id)},${said('assistant', 'Yes.')}]`)![1]).toBe(first[id - 1][1]);
});
