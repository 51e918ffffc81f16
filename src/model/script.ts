// Reads the two kinds of row that describe a conversation to play: a script, and a scenario for a simulated user.
import { UserError } from './errors.ts';
import { isObject, tryParseJson, type JsonObject } from './json.ts';

/** azd's limits. */
export const MOST_SIMULATED_TURNS = 20;
export const LONGEST_DESCRIPTION = 2500;

/** These columns of a script's row apply only to its last turn. Its other columns apply to every turn. */
const ABOUT_LAST_TURN = ['ground_truth', 'response', 'tool_calls', 'expected_behavior'];

export interface Seed {
  description: string;
  desiredTurns: number | undefined;
  maxTurns: number | undefined;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== '';
const refuse = (problem: string): UserError => new UserError('invalid_dataset', problem);

/** A CSV cell holds a list or a map as JSON text. */
function parsed(value: unknown): unknown {
  return typeof value === 'string' && /^\s*[[{]/.test(value) ? (tryParseJson(value) ?? value) : value;
}

function entriesOf({ turns }: JsonObject): unknown[] | undefined {
  const list = parsed(turns);
  return Array.isArray(list) ? list : undefined;
}

/** An entry is the user's message, or an object with that as `query` beside the turn's own columns. */
function columnsOfEntry(entry: unknown): JsonObject {
  if (!isObject(entry)) return { query: entry };
  const { role, content, ...columns } = entry;
  return role === 'user' && !('query' in entry) ? { query: content, ...columns } : entry;
}

const hasOwnRequest = ({ query, messages, conversation }: JsonObject): boolean =>
  Boolean(query || messages || conversation);

/**
 * A script's turns, each as a row of its own. Undefined for any other row, such as one whose `turns` is a count beside
 * its `query`. Throws for a script that cannot be played.
 */
export function scriptOf(row: JsonObject): JsonObject[] | undefined {
  if (!('turns' in row) || hasOwnRequest(row)) return undefined;
  const entries = entriesOf(row);
  if (!entries?.length) throw refuse('`turns` must be a list of the messages that the user sends, such as ["Hello"].');
  const { turns: _turns, messages: _messages, conversation: _conversation, ...top } = row;
  const shared = Object.fromEntries(Object.entries(top).filter(([column]) => !ABOUT_LAST_TURN.includes(column)));
  return entries.map((entry, index) => {
    const own = columnsOfEntry(entry);
    if (!isText(own.query)) {
      throw refuse(`Entry ${index + 1} of \`turns\` must be the user's message, or an object with that as \`query\`.`);
    }
    return { ...(index === entries.length - 1 ? top : shared), ...own };
  });
}

/** Throws for a row that is both a script and a single request, since either reading would leave a part unscored. */
export function checkScript(row: JsonObject): void {
  if (hasOwnRequest(row) && entriesOf(row)?.length) {
    throw refuse('It has `turns` beside `query` or `messages`. Put every message of the user in `turns`.');
  }
  scriptOf(row);
}

/** A row's columns, with those of each turn of a script. */
export function columnsOf(row: JsonObject): string[] {
  const inner = entriesOf(row)?.flatMap((entry) => Object.keys(columnsOfEntry(entry)));
  return inner ? [...Object.keys(row), ...inner] : Object.keys(row);
}

/** What a script or a seed asks, as one text. Undefined for any other row. */
export function outlineOf(row: JsonObject): string | undefined {
  if (hasOwnRequest(row)) return undefined;
  const messages = entriesOf(row)?.map((entry) => columnsOfEntry(entry).query);
  return messages?.filter(isText).join(' → ') ?? [row.test_case_description].find(isText);
}

function turnCount(name: string, value: unknown): number | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  const count = typeof value === 'string' ? Number(value) : value;
  if (typeof count === 'number' && Number.isInteger(count) && count >= 1 && count <= MOST_SIMULATED_TURNS) return count;
  throw refuse(`\`${name}\` must be a whole number from 1 to ${MOST_SIMULATED_TURNS}.`);
}

/** Reads azd's seed row, whose counts Foundry's own samples put at the top. Throws for any other row. */
export function seedOf(row: JsonObject): Seed {
  const { test_case_description: description, simulation_configuration: given } = row;
  if (!isText(description))
    throw refuse('A simulated user needs `test_case_description`: who it is and what it wants.');
  if (description.length > 2 * LONGEST_DESCRIPTION || Array.from(description).length > LONGEST_DESCRIPTION) {
    throw refuse(`\`test_case_description\` is longer than ${LONGEST_DESCRIPTION} characters.`);
  }
  const written = ['query', 'response', 'messages', 'conversation', 'turns'].find((column) => row[column]);
  if (written) throw refuse(`A simulated user writes its own messages, so its row cannot have \`${written}\`.`);
  const settings = parsed(given) || {};
  if (!isObject(settings)) throw refuse('`simulation_configuration` must be a map, such as {"desired_num_turns": 4}.');
  const [desiredTurns, maxTurns] = ['desired_num_turns', 'max_num_turns'].map((name) =>
    turnCount(name, settings[name] ?? row[name]),
  );
  if (desiredTurns! > maxTurns!) throw refuse('`desired_num_turns` is more than `max_num_turns`.');
  return { description, desiredTurns, maxTurns };
}
