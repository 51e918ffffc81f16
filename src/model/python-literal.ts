const MAX_DEPTH = 64;
const CONSTANTS = new Map<string, unknown>([
  ['None', null],
  ['True', true],
  ['False', false],
]);
const CLOSERS: Record<string, string> = { '[': ']', '(': ')', '{': '}' };
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\n': '', '\\': '\\', "'": "'", '"': '"' };
const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)/gs;

const SPACE = /\s*/y;
const QUOTE = /[ru]?("""|'''|"|')/y;
const NUMBER = /-?\d+(\.\d*)?(e[+-]?\d+)?/iy;
const NAME = /[A-Za-z_][\w.]*/y;
const KEYWORD = /[A-Za-z_]\w*(?==)/y;
/** How Python prints an enum member or an object without a literal form, such as `<Role.USER: 1>`. */
const OPAQUE = /<[^<>]{0,200}>/y;

const NUMPY_END = /(,\s*dtype=[\w'<|]+)?\)/y;

export interface PythonOptions {
  /** Also reads what pandas writes into a cell: NumPy's arrays, `nan`, and LangChain's messages with their speaker. */
  isFromTable?: boolean;
}

class NotALiteral extends Error {}

function unescaped(text: string): string {
  return text.replaceAll(ESCAPE, (whole, code: string) =>
    code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? whole),
  );
}

class Parser {
  readonly #text: string;
  readonly #isFromTable: boolean;
  at: number;

  constructor(text: string, at: number, isFromTable: boolean) {
    this.#isFromTable = isFromTable;
    this.#text = text;
    this.at = at;
  }

  value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw new NotALiteral();
    const quote = this.#take(QUOTE);
    if (quote) return this.#string(quote);
    const opener = this.#text[this.at]!;
    if (opener in CLOSERS) return this.#collection(opener, depth);
    const number = this.#take(NUMBER);
    if (number) return Number(number);
    const opaque = this.#take(OPAQUE);
    if (opaque) return /: '(.*)'>$/.exec(opaque)?.[1] ?? opaque;
    const name = this.#take(NAME) ?? '';
    if (CONSTANTS.has(name)) return CONSTANTS.get(name);
    if (this.#isFromTable && name === 'nan') return null;
    if (name === '' || this.#text[this.at] !== '(') throw new NotALiteral();
    if (this.#isFromTable && /^(array|np\.\w+)$/.test(name)) return this.#firstArgument(depth);
    const call = this.#collection('(', depth);
    const speaker = this.#isFromTable ? /^(Human|AI|System|Tool)Message$/.exec(name)?.[1] : undefined;
    return speaker ? { type: speaker.toLowerCase(), ...(call as object) } : call;
  }

  /** NumPy wraps a value as `array([...], dtype=object)` or `np.str_('...')`. */
  #firstArgument(depth: number): unknown {
    this.at++;
    const value = this.value(depth + 1);
    if (!this.#take(NUMPY_END)) throw new NotALiteral();
    return value;
  }

  /** NumPy prints an array with spaces between its items, and no commas. */
  #hasAnother(opener: string): boolean {
    const end = this.at;
    return this.#skip(',') || (this.#isFromTable && opener === '[' && this.at > end);
  }

  #take(pattern: RegExp): string | undefined {
    this.#skipSpace();
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.#text)?.[0];
    this.at += found?.length ?? 0;
    return found;
  }

  #skipSpace(): void {
    SPACE.lastIndex = this.at;
    SPACE.test(this.#text);
    this.at = SPACE.lastIndex;
  }

  #skip(character: string): boolean {
    this.#skipSpace();
    const isThere = this.#text[this.at] === character;
    if (isThere) this.at++;
    return isThere;
  }

  #string(opening: string): string {
    const [text, start, quote] = [this.#text, this.at, opening.replace(/^[ru]/, '')];
    while (text[this.at] !== quote[0] || !text.startsWith(quote, this.at)) {
      if (this.at >= text.length) throw new NotALiteral();
      this.at += text[this.at] === '\\' ? 2 : 1;
    }
    const body = text.slice(start, this.at);
    this.at += quote.length;
    return opening[0] === 'r' ? body : unescaped(body);
  }

  #collection(opener: string, depth: number): unknown {
    const items: unknown[] = [];
    const fields: [string, unknown][] = [];
    this.at++;
    for (let hasMore = true; !this.#skip(CLOSERS[opener]!); hasMore = this.#hasAnother(opener)) {
      if (!hasMore) throw new NotALiteral();
      const key = opener === '(' ? this.#take(KEYWORD) : opener === '{' ? String(this.value(depth + 1)) : undefined;
      if (key === undefined) items.push(this.value(depth + 1));
      else if (this.#skip(opener === '(' ? '=' : ':')) fields.push([key, this.value(depth + 1)]);
      else throw new NotALiteral();
    }
    return opener === '{' || fields.length > 0 ? Object.fromEntries(fields) : items;
  }
}

/**
 * Reads the Python value that starts at `start`. A tuple becomes a list, and `Name(key=value)` an object.
 * Undefined where none starts there. Nothing is run.
 */
export function readPythonLiteral(
  text: string,
  start: number,
  { isFromTable = false }: PythonOptions = {},
): { value: unknown; end: number } | undefined {
  const parser = new Parser(text, start, isFromTable);
  try {
    return { value: parser.value(0), end: parser.at };
  } catch (error) {
    if (error instanceof NotALiteral) return undefined;
    throw error;
  }
}

/** The value that Python printed as `text`, or undefined where it is anything else. */
export function tryParsePython(text: string, options?: PythonOptions): unknown {
  const found = readPythonLiteral(text, 0, options);
  return found && text.slice(found.end).trim() === '' ? found.value : undefined;
}
