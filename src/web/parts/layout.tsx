import type { Child } from '../page.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'info' | 'plain';

interface Titled {
  title: Child;
  children?: Child;
}

/** The page's title. Its children are the view's controls. */
export function Heading({
  title,
  back,
  note,
  children,
}: Titled & { back?: [text: string, to: string]; note?: Child }): Child {
  return (
    <header class="heading">
      <div class="heading-text">
        {back && (
          <div class="back">
            <a href={back[1]}>← {back[0]}</a>
          </div>
        )}
        <h1>{title}</h1>
        {note && <p class="muted">{note}</p>}
      </div>
      {children && <div class="tools">{children}</div>}
    </header>
  );
}

export function Panel({ title, kind = '', children }: Titled & { kind?: string }): Child {
  return (
    <section class={`panel ${kind}`}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Empty(props: Titled): Child {
  return <Panel kind="empty" {...props} />;
}

export function Notice({ tone, title, children }: Titled & { tone: Tone }): Child {
  return (
    <div class={`notice ${tone}`}>
      <strong>{title}</strong> <span>{children}</span>
    </div>
  );
}

export function Command({ lines }: { lines: string[] }): Child {
  return <pre class="command">{lines.join('\n')}</pre>;
}

/** One figure in a `dl.tiles`. Its children are the note below it. */
export function Tile({ title, value, tone = 'plain', children }: Titled & { value: Child; tone?: Tone }): Child {
  return (
    <div class={`tile ${tone}`}>
      <dt>{title}</dt>
      <dd class="figure">{value}</dd>
      <dd class="muted">{children}</dd>
    </div>
  );
}

export type Fact = [name: string, value: Child];

/** Pairs without a value are left out. */
export function Facts({ pairs }: { pairs: Fact[] }): Child {
  return (
    <dl class="facts">
      {pairs
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export interface Column<Row> {
  title: string;
  /** `main` takes the spare width, and `actions` keeps its title for screen readers alone. */
  kind?: 'main' | 'number' | 'tight' | 'results' | 'source' | 'actions' | 'labelled';
  cell: (row: Row) => Child;
}

interface TableProps<Row> {
  columns: Column<Row>[];
  rows: Row[];
  /** For a list that changes while it is shown, so that focus stays with its row. */
  keyOf?: (row: Row) => string | number;
}

/** On a narrow screen each row becomes a block, in which numbers are labelled with their column's title. */
export function Table<Row>({ columns, rows, keyOf }: TableProps<Row>): Child {
  return (
    <table class="table">
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th scope="col" class={kind}>
              {kind === 'actions' ? <span class="unseen">{title}</span> : title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, index) => (
          <tr key={keyOf?.(row) ?? index}>
            {columns.map(({ title, kind, cell }) => (
              <td class={kind} data-label={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A table that is a panel by itself. */
export function List<Row>(props: TableProps<Row>): Child {
  return (
    <section class="panel list">
      <Table {...props} />
    </section>
  );
}

/** The main cell of a row. Its link covers the whole row. */
export function RowLink({ to, title, children }: Titled & { to: string }): Child {
  return (
    <>
      <a class="line row-link" href={to} dir="auto">
        {title}
      </a>
      {children && (
        <div class="line muted" dir="auto">
          {children}
        </div>
      )}
    </>
  );
}
