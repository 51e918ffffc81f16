import { expect } from 'vitest';
import { Assembler } from '../../src/assemble/assembler.ts';
import { inspectionOf } from '../../src/assemble/inspection.ts';
import { assemblySchema } from '../../src/config/sections/assembly.ts';
import { decodeLogs, decodeSpans } from '../../src/otlp/decode.ts';
import { jsonToProtobuf } from '../../src/otlp/from-json.ts';

export { inspectionOf };

/** Compares turns in the form of `inspect -o json` (see `inspectionOf`) with an `expected.json`, on the keys that it has. */
export function expectTurns(inspected: any[], expected: { turns: any[] }) {
  const wanted = expected.turns.map(({ note: _note, ...turn }) => turn);
  const actual = inspected.map((turn, at) => {
    const comparable = { ...turn, tool_definitions: turn.tool_definitions.map(({ name }: any) => name) };
    return Object.fromEntries(Object.keys(wanted[at] ?? comparable).map((key) => [key, comparable[key]]));
  });
  expect(actual).toEqual(wanted);
}

/** A failed turn closes without waiting for its logs, so with requests far apart its texts may be missing. */
export function withoutTextsOfFailures(turns: any[]) {
  return turns.map(({ query, system, ...turn }) =>
    turn.failed ? turn : { ...turn, query, ...(system !== undefined && { system }) },
  );
}

export function recordsOf({ signal, isJson, bytes }: { signal: any; isJson?: boolean; bytes: Buffer }) {
  const plain = isJson ? jsonToProtobuf(signal, bytes.toString()) : bytes;
  return signal === 'traces' ? { spans: decodeSpans(plain) } : { logs: decodeLogs(plain) };
}

export function createAssembler(limits: object = {}, closedSpans?: (traceId: string) => Set<string> | undefined) {
  return new Assembler({ limits: assemblySchema.parse(limits), closedSpans });
}

/** Feeds requests `gap` milliseconds apart, as the sidecar would, and lets every wait run out. */
export function replay(requests: object[], gap = 0, assembler = createAssembler()) {
  const closed: any[] = [];
  const runUntil = (limit: number) => {
    for (let at = assembler.nextDeadline(); at !== undefined && at <= limit; at = assembler.nextDeadline()) {
      for (const turn of assembler.closeDue(at)) closed.push({ ...turn, closedAt: at });
    }
  };
  requests.forEach((records, offset) => {
    runUntil(offset * gap);
    assembler.add(records, { offset, now: offset * gap });
  });
  runUntil(Infinity);
  return closed.toSorted((a, b) => a.turn.startTime - b.turn.startTime);
}
