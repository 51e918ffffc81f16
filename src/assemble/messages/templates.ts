// Frameworks wrap the user's words in a template of their own before a model sees them.

/**
 * Templates that start a framework's run. Until the run answers, later messages in the user role are the framework's.
 */
const TASKS = [
  /(?:^|\n)New task:\n(.+)$/s, // smolagents
  /^\s*Current Task: (.+?)\n\n?This is the expect(?:ed)? criteria/s, // CrewAI
];
const QUESTIONS = [
  /^Message: (.+?)\n\n?This message was created at \S+\s*$/s, // BeeAI
  /\nBegin!\s+Question: ((?:(?!\nBegin!).)+?)\nThought:/s, // LangChain's ReAct prompt
];
const FIELD = /^\[\[ ## (\w+) ## \]\]\s*/m;

/** The fields of a prompt or a reply in DSPy's format. */
export function dspyFields(text: string): Map<string, string> | undefined {
  if (!text.trimStart().startsWith('[[ ## ')) return undefined;
  const pieces = text
    .replace(/\nRespond with (the corresponding output fields|a JSON object)[^\n]*\n*$/, '')
    .split(FIELD);
  const fields = new Map<string, string>();
  for (let at = 1; at < pieces.length; at += 2) {
    // The steps so far follow in the same notation.
    if (pieces[at] === 'trajectory' || pieces[at] === 'completed') break;
    fields.set(pieces[at]!, pieces[at + 1]!.trim());
  }
  return fields;
}

function firstMatch(patterns: RegExp[], text: string): string | undefined {
  for (const pattern of patterns) {
    const found = pattern.exec(text)?.[1];
    if (found) return found;
  }
  return undefined;
}

/** The task in a message that starts a framework's run. */
export function taskIn(text: string): string | undefined {
  return firstMatch(TASKS, text);
}

/** The user's own words, where `text` is a known template around them. */
export function withoutTemplate(text: string): string {
  if (!text.includes('\n')) return text;
  const fields = dspyFields(text);
  if (!fields) return taskIn(text) ?? firstMatch(QUESTIONS, text) ?? text;
  const [only] = fields.size === 1 ? fields.values() : [];
  return only || fields.get('question') || fields.get('query') || fields.get('user_request') || text;
}
