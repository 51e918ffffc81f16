const OPENING = /^\s*(?:<(?:\w+:)?(think|thinking|thought|reasoning|scratchpad)>|\[(THINK)\]|◁(think)▷)/i;
/**
 * Some chat templates put `<think>` in the prompt, so a reply has only the closing tag. It must be at a line break,
 * because an answer that merely mentions the tag has it within a line.
 */
const LONE_CLOSING = /(?:^|\n)<\/think>|<\/think>\n/;
const FINAL_CHANNEL = '<|channel|>final<|message|>';

/** A block that starts a line or directly follows a sentence, and code, in which such a block is only an example. */
const LATER_OPENING = /`+|(?<=[\n.!?:。])<((?:\w+:)?think(?:ing)?)>/g;

/** Models that think between their steps do so after some text too, as in "One moment.<think>…</think>At noon." */
function withoutLaterBlocks(text: string): string {
  if (!text.includes('</think') && !text.includes(':think>')) return text;
  let kept = '';
  let from = 0;
  let codeMark: string | undefined;
  for (const { 0: mark, 1: tag, index } of text.matchAll(LATER_OPENING)) {
    if (index < from) continue;
    if (tag === undefined) codeMark = codeMark === mark ? undefined : (codeMark ?? mark);
    if (tag === undefined || codeMark !== undefined) continue;
    const closing = text.indexOf(`</${tag}>`, index);
    if (closing < 0) break;
    kept += text.slice(from, index);
    from = closing + `</${tag}>`.length;
  }
  return kept + text.slice(from);
}

/** A reply without the model's reasoning. Empty where it opens with reasoning that never ends. */
export function withoutReasoning(text: string): string {
  return withoutLaterBlocks(withoutOpeningBlocks(text));
}

function withoutOpeningBlocks(text: string): string {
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
