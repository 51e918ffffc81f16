export type Engine = 'sqlite' | 'postgres';

/** Booleans are stored as 1 and 0, and `undefined` as NULL. */
export type SqlValue = string | number | boolean | Uint8Array | null | undefined;

export type BoundValue = string | number | Uint8Array | null;

/** A statement as a driver takes it. With `rows`, `text` is followed by `values` in rows of `width`, and then `tail`. */
export interface Compiled {
  text: string;
  values: BoundValue[];
  rows?: { width: number; tail: string };
}

/** A statement, or a part of one, that runs on both engines. */
export class Sql {
  readonly compile: (engine: Engine) => Compiled;

  constructor(compile: (engine: Engine) => Compiled) {
    this.compile = compile;
  }
}

const bound = (value: SqlValue): BoundValue => (typeof value === 'boolean' ? Number(value) : (value ?? null));

/** Each `${value}` is bound as a parameter, and each `${fragment}` that is itself `Sql` is spliced in. */
export function sql(strings: TemplateStringsArray | string[], ...parts: (SqlValue | Sql)[]): Sql {
  return new Sql((engine) => {
    let text = strings[0]!;
    const values: BoundValue[] = [];
    for (const [index, part] of parts.entries()) {
      const inner = part instanceof Sql ? part.compile(engine) : { text: '?', values: [bound(part)] };
      text += inner.text + strings[index + 1]!;
      for (const value of inner.values) values.push(value);
    }
    return { text, values };
  });
}

/** Text that is spliced in as it stands, such as a column's name. Never give it anything that a user wrote. */
export const raw = (text: string): Sql => sql([text]);

export function joined(parts: Sql[], separator: string = ', '): Sql {
  return sql(['', ...parts.map((_, index) => (index < parts.length - 1 ? separator : ''))], ...parts);
}

/** The conditions that are given, joined by AND: `allOf(sql`id < ${before}`, name && sql`name = ${name}`)`. */
export function allOf(...conditions: (Sql | false | '' | null | undefined)[]): Sql {
  const given = conditions.filter((condition) => condition instanceof Sql);
  return given.length === 0 ? raw('TRUE') : joined(given, ' AND ');
}

/** For what really differs, such as text search. An engine that is left out gets nothing. */
export function perEngine(variants: Partial<Record<Engine, Sql>>): Sql {
  return new Sql((engine) => (variants[engine] ?? raw('')).compile(engine));
}

/** A locking clause such as `FOR UPDATE`. SQLite needs none, since its transactions run one at a time. */
export const rowLock = (clause: string): Sql => perEngine({ postgres: raw(clause) });

/** `WHERE id ${isIn(ids)}`, for a list of any length. */
export function isIn(list: readonly string[] | readonly number[]): Sql {
  return new Sql((engine) => {
    const json = JSON.stringify(list);
    if (engine === 'sqlite') return { text: 'IN (SELECT value FROM json_each(?))', values: [json] };
    if (typeof list[0] === 'number') return { text: '= ANY(?)', values: [`{${json.slice(1, -1)}}`] };
    const quoted = list.map((item) => `"${String(item).replaceAll(/["\\]/g, '\\$&')}"`);
    return { text: '= ANY(?)', values: [`{${quoted.join()}}`] };
  });
}

/** Milliseconds since the epoch by the database's clock, on which all the processes that share it agree. */
export const databaseNow: Sql = perEngine({
  sqlite: raw("CAST(unixepoch('subsec') * 1000 AS INTEGER)"),
  postgres: raw('CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)'),
});

/**
 * A whole statement that inserts any number of rows. Their keys are the columns, in the same order in each.
 * `tail` is a clause such as `ON CONFLICT DO NOTHING RETURNING id`.
 */
export function insertRows(table: string, rows: readonly Record<string, SqlValue>[], tail: string = ''): Sql {
  return new Sql(() => {
    const columns = Object.keys(rows[0] ?? {});
    // Not sized in advance: V8 sends such a list to another thread as a sparse one, which is far slower.
    const values: BoundValue[] = [];
    for (const row of rows) for (const column of columns) values.push(bound(row[column]));
    return { text: `INSERT INTO ${table} (${columns.join()}) VALUES`, values, rows: { width: columns.length, tail } };
  });
}

/** The plain statements that make up a compiled one, since an engine takes only so many parameters at once. */
export function* statementsOf({ text, values, rows }: Compiled, rowsAtOnce: number): Generator<Compiled> {
  if (!rows) return yield { text, values };
  const row = `(${'?,'.repeat(rows.width).slice(0, -1)}),`;
  for (let start = 0; start < values.length; start += rows.width * rowsAtOnce) {
    const some = values.slice(start, start + rows.width * rowsAtOnce);
    yield { text: `${text} ${row.repeat(some.length / rows.width).slice(0, -1)} ${rows.tail}`, values: some };
  }
}
