// A draw is a number in [0, 1) that depends on an id and a salt alone, so that replicas and replays agree.
// The salt keeps it independent of the app's own head sampling, which reads the same trace id.

function mix(hash: number, word: number): number {
  let mixed = Math.imul(hash ^ word, 0x9e3779b1);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

export const SAMPLE_SALT = 0x7475726e;
export const BUDGET_SALT = 0x6d61726b;
export const EXECUTOR_SALT = 0x65786563;

/** From the 16 bytes of a trace id, where they lie on the wire. */
export function drawForTrace(bytes: Buffer, position: number): number {
  let hash = SAMPLE_SALT;
  for (let at = position; at < position + 16; at += 4) hash = mix(hash, bytes.readInt32LE(at));
  return (hash >>> 0) / 2 ** 32;
}

export function drawForText(text: string, salt: number): number {
  let hash = salt;
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return (hash >>> 0) / 2 ** 32;
}

export function drawForNumber(value: number, salt: number): number {
  return (mix(mix(0, salt), value) >>> 0) / 2 ** 32;
}
