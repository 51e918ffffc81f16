const OPENING = /^\s*(?:<(think|thinking|thought|reasoning|scratchpad)>|\[(THINK)\]|◁(think)▷)/i;
/**
 * Some chat templates put `<think>` in the prompt, so a reply has only the closing tag. It must be at a line break,
 * because an answer that merely mentions the tag has it within a line.
 */
const LONE_CLOSING = /(?:^|\n)<\/think>|<\/think>\n/;
const FINAL_CHANNEL = '<|channel|>final<|message|>';

/** A reply without the reasoning that the model wrote before it. Empty where the reasoning never ends. */
export function withoutReasoning(text: string): string {
  let rest = text;
  for (let opening = OPENING.exec(rest); opening; opening = OPENING.exec(rest)) {
    const closing = opening[0].trim().replace(/^./, '$&/');
    const at = rest.indexOf(closing);
    rest = at < 0 ? '' : rest.slice(at + closing.length).trimStart();
  }
  if (rest !== text) return /^<answer>(.*)<\/answer>\s*$/s.exec(rest)?.[1]!.trim() ?? rest;
  if (!text.includes('<')) return text;
  if (text.startsWith('<|') && text.includes(FINAL_CHANNEL))
    return text.slice(text.lastIndexOf(FINAL_CHANNEL) + FINAL_CHANNEL.length).replace(/<\|(return|end)\|>\s*$/, '');
  const closing = text.includes('<think>') ? null : LONE_CLOSING.exec(text);
  if (!closing || text.lastIndexOf('```', closing.index) >= 0) return text;
  return text.slice(closing.index + closing[0].length).trimStart();
}
