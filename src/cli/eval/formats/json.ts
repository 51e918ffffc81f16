export async function* jsonLines(values: Iterable<unknown> | AsyncIterable<unknown>): AsyncGenerator<string> {
  for await (const value of values) yield `${JSON.stringify(value)}\n`;
}

/** Writes one value to a line, so that a committed baseline has a readable diff. */
export async function* jsonArray(values: AsyncIterable<unknown>): AsyncGenerator<string> {
  let separator = '\n';
  yield '[';
  for await (const value of values) {
    yield separator + JSON.stringify(value);
    separator = ',\n';
  }
  yield '\n]\n';
}

export async function* runWithItems(run: object, items: AsyncIterable<unknown>): AsyncGenerator<string> {
  yield `{"run": ${JSON.stringify(run, null, 2)},\n"items": `;
  yield* jsonArray(items);
  yield '}\n';
}
