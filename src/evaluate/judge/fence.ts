export const SECTIONS = ['system', 'tools', 'history', 'query', 'context', 'steps', 'response', 'reference'] as const;
export type Section = (typeof SECTIONS)[number];
type Tag = Section | 'user' | 'assistant' | 'tool' | 'tool_call' | 'tool_result' | 'document' | 'data';

const TAGS = [...SECTIONS, 'user', 'assistant', 'tool', 'tool_call', 'tool_result', 'document', 'data'].join('|');
/** The start of one of our tags, or of a chat template's own token, which some servers obey wherever it stands. */
const MARKUP = new RegExp(
  `[<＜](?=[\\s/\\u200b-\\u200d]{0,20}(?:${TAGS}|think|sys|s|(?:start|end)_of_turn)\\b|[|｜])|\\[(?=/?INST\\])`,
  'gi',
);

/** Puts judged text between tags that nothing in it can close or imitate. Other markup, such as code, is left alone. */
export function fence(tag: Tag, text: string): string {
  return `<${tag}>${text.replaceAll(MARKUP, (start) => (start === '[' ? '&#91;' : '&lt;'))}</${tag}>`;
}

export interface Passage {
  tag: Tag;
  text: string;
  /** For a tool call that failed, and for its result. */
  failed?: boolean;
}
