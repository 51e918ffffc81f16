const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Up to this length, copying in a loop is faster than calling into the runtime. */
const SHORT_TEXT = 64;

const CONTROL_ESCAPES = Array.from({ length: 0x20 }, (_, code) =>
  JSON.stringify(String.fromCharCode(code)).slice(1, -1),
);

/** Text that recurs, encoded once and padded so that it can be copied four bytes at a time. */
export interface Piece {
  words: Int32Array;
  length: number;
}

export function pieceOf(text: string): Piece {
  const bytes = Buffer.from(text);
  const padded = Buffer.concat([bytes], (bytes.length + 3) & ~3);
  const words = new Int32Array(padded.length / 4);
  for (let index = 0; index < words.length; index++) words[index] = padded.readInt32LE(index * 4);
  return { words, length: bytes.length };
}

/** Caches the encoded piece for each name, so the names must come from a small set. */
export function piecesFor(spell: (name: string) => string): (name: string) => Piece {
  const pieces = new Map<string, Piece>();
  return (name) => {
    let piece = pieces.get(name);
    if (!piece) pieces.set(name, (piece = pieceOf(spell(name))));
    return piece;
  };
}

const literalPiece = piecesFor((text) => text);

/** Whether any of a word's four bytes is a quote, a backslash or a control character. */
function needsEscape(word: number): boolean {
  const quotes = word ^ 0x22222222;
  const backslashes = word ^ 0x5c5c5c5c;
  // Subtracting sets the top bit of a byte that was below what is subtracted.
  return (((word - 0x20202020) | (quotes - 0x01010101) | (backslashes - 0x01010101)) & ~word & 0x80808080) !== 0;
}

/**
 * Writes JSON straight into UTF-8 bytes. Building objects or joining strings first takes about twice the CPU, most of
 * it in the garbage collector.
 */
export class JsonWriter {
  /** May be set back, to discard what was written since. */
  length = 0;
  #bytes: Buffer;
  #view: DataView;

  constructor(expectedBytes: number) {
    this.#bytes = Buffer.allocUnsafeSlow(expectedBytes);
    this.#view = new DataView(this.#bytes.buffer);
  }

  finish(): Buffer {
    return this.#bytes.subarray(0, this.length);
  }

  piece({ words, length }: Piece): this {
    this.#reserve(length + 3);
    const view = this.#view;
    for (let index = 0, at = this.length; index < words.length; index++, at += 4)
      view.setInt32(at, words[index]!, true);
    this.length += length;
    return this;
  }

  /** JSON text from a small set, such as a constant. */
  literal(text: string): this {
    return this.piece(literalPiece(text));
  }

  /** ASCII that needs no escaping. */
  ascii(text: string): this {
    this.#reserve(text.length);
    const bytes = this.#bytes;
    const start = this.length;
    for (let index = 0; index < text.length; index++) bytes[start + index] = text.charCodeAt(index);
    this.length += text.length;
    return this;
  }

  /** A whole number under 2³¹, padded with zeros. */
  digits(value: number, width: number): this {
    this.#reserve(width);
    for (let at = this.length + width - 1, rest = value | 0; at >= this.length; at--, rest = (rest / 10) | 0) {
      this.#bytes[at] = 0x30 + (rest % 10);
    }
    this.length += width;
    return this;
  }

  /** Ends an object whose fields each ended in a comma. */
  closeObject(): this {
    if (this.#bytes[this.length - 1] === 0x2c) this.length--;
    return this.ascii('}');
  }

  /** A JSON string, and the comma after it. */
  string(text: string): this {
    // Reserve room for the longest escape of every character, plus a scratch copy of the text.
    this.#reserve(text.length * 9 + 8);
    const bytes = this.#bytes;
    bytes[this.length++] = QUOTE;
    let at = text.length <= SHORT_TEXT ? this.#copyPlain(text) : -1;
    if (at < 0) at = this.#copyEscaped(text);
    bytes[at] = QUOTE;
    bytes[at + 1] = 0x2c;
    this.length = at + 2;
    return this;
  }

  /** A key that may never recur, and the colon after it. */
  key(text: string): this {
    this.string(text).#bytes[this.length - 1] = 0x3a;
    return this;
  }

  /** Gives where the text ends, or -1 if it is not plain ASCII. */
  #copyPlain(text: string): number {
    const bytes = this.#bytes;
    let at = this.length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < 0x20 || code > 0x7e || code === QUOTE || code === BACKSLASH) return -1;
      bytes[at++] = code;
    }
    return at;
  }

  #copyEscaped(text: string): number {
    const bytes = this.#bytes;
    const view = this.#view;
    let at = this.length;
    let from = at + text.length * 6;
    const end = from + bytes.write(text, from);
    while (from < end) {
      for (; from + 4 <= end; from += 4, at += 4) {
        const word = view.getInt32(from, true);
        if (needsEscape(word)) break;
        view.setInt32(at, word, true);
      }
      for (const stop = Math.min(from + 4, end); from < stop; from++) {
        const byte = bytes[from]!;
        if (byte === QUOTE || byte === BACKSLASH) bytes[at++] = BACKSLASH;
        if (byte >= 0x20) bytes[at++] = byte;
        else for (const character of CONTROL_ESCAPES[byte]!) bytes[at++] = character.charCodeAt(0);
      }
    }
    return at;
  }

  #reserve(count: number): void {
    if (this.length + count <= this.#bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(this.#bytes.length * 2 + count);
    this.#bytes.copy(larger, 0, 0, this.length);
    this.#bytes = larger;
    this.#view = new DataView(larger.buffer);
  }
}
