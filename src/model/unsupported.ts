/** A stretch of an answer that its sources do not support. `claims_supported` lists them in `details.unsupported`. */
export interface Unsupported {
  /** Indexes into the answer's string. `end` is exclusive. A number, name or link may lie inside a sentence. */
  start: number;
  end: number;
  kind: 'sentence' | 'contradiction' | 'number' | 'name' | 'link';
}
