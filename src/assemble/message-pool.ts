import { isDeepStrictEqual } from 'node:util';
import { crc32 } from 'node:zlib';
import type { Message } from '../model/turn.ts';
import type { Reading } from './reading.ts';

/** Roughly what an object or a string takes beside its characters, and what an entry of a list takes. */
const OBJECT_BYTES = 40;
const ENTRY_BYTES = 8;
const MESSAGE_BYTES = 250;
/** A smaller value is not pooled, because its pool entry would take more memory than it saves. */
const MIN_POOLED_BYTES = 256;
const HASHED_LENGTH = 64 * 1024;
/** Different values with one hash are rare, unless a sender makes them so. */
const MAX_SAME_HASH = 8;

interface Measure {
  hash: number;
  bytes: number;
}

function measure(value: unknown, into: Measure = { hash: 0, bytes: 0 }): Measure {
  into.bytes += OBJECT_BYTES;
  if (typeof value === 'object' && value !== null) {
    for (const item of Object.values(value)) measure(item, into);
  } else {
    const text = String(value);
    into.hash = crc32(text.slice(0, HASHED_LENGTH), (into.hash ^ text.length) >>> 0);
    into.bytes += text.length;
  }
  return into;
}

/**
 * Holds each distinct message of one trace once. Every call of an agent repeats the history before it, so without this
 * a run would take memory in the square of its length. A call then costs eight bytes for each message that it repeats.
 */
export class MessagePool {
  bytes = 0;
  readonly #byHash = new Map<number, unknown[]>();
  readonly #held = new Set<Message>();
  /** The prompts that refer to the pool already. */
  readonly #lists = new WeakSet<Message[]>();
  /** The last long prompt. The next one mostly has the same messages in the same places, which saves hashing them. */
  #latest: Message[] = [];

  /** Makes the reading refer to the pool's copies of its content. */
  share(reading: Reading): void {
    const { input, output, tool, documents, resultTexts } = reading;
    if (input && !this.#lists.has(input)) {
      const latest = this.#latest;
      reading.input = input.map((message, at) => this.#message(message, latest[at]));
      this.#lists.add(reading.input);
      this.bytes += ENTRY_BYTES * input.length;
      if (input.length >= latest.length / 2) this.#latest = reading.input;
    }
    reading.output &&= output!.map((message, at) => this.#message(message, this.#latest[at]));
    this.bytes += ENTRY_BYTES * (output?.length ?? 0);
    reading.system &&= this.#value(reading.system);
    reading.toolDefinitions &&= this.#value(reading.toolDefinitions);
    if (documents) reading.documents = documents.map((text) => this.#value(text));
    if (resultTexts) reading.resultTexts = resultTexts.map((text) => this.#value(text));
    if (tool) reading.tool = { ...tool, arguments: this.#value(tool.arguments), result: this.#value(tool.result) };
  }

  #message(message: Message, likely: Message | undefined): Message {
    if (message === likely || this.#held.has(message)) return message;
    if (likely && isDeepStrictEqual(message, likely)) return likely;
    const held = this.#copyOf(message, measure(message).hash);
    if (held) return held;
    this.#held.add(message);
    this.bytes += MESSAGE_BYTES;
    // Share a tool's arguments and result with its span. Replacing them in place is safe, because the values are equal.
    for (const part of message.parts) {
      if (part.type === 'text') part.text = this.#value(part.text);
      else if (part.type === 'tool_call') part.arguments = this.#value(part.arguments);
      else if (part.type === 'tool_result') part.result = this.#value(part.result);
    }
    return message;
  }

  #value<Value>(value: Value): Value {
    const { hash, bytes } = measure(value);
    const held = bytes < MIN_POOLED_BYTES ? undefined : this.#copyOf(value, hash);
    if (held === undefined) this.bytes += bytes;
    return held ?? value;
  }

  /** The pool's copy of `value`. Where there is none, `value` becomes it. */
  #copyOf<Value>(value: Value, hash: number): Value | undefined {
    const alike = this.#byHash.get(hash) ?? [];
    const held = alike.find((each) => isDeepStrictEqual(each, value));
    if (held === undefined && alike.length < MAX_SAME_HASH) this.#byHash.set(hash, alike.concat([value]));
    return held as Value | undefined;
  }
}
