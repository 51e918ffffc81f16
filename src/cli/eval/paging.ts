import type { Page } from '../../api/evals-shapes.ts';
import { printNote } from '../output.ts';
import { formatTable } from '../table.ts';
import type { Session } from './session.ts';

export interface PagingOptions {
  limit?: number;
  after?: string;
  all?: boolean;
}

type Fetch<Item> = (paging: { limit: number; after: string | undefined }) => Promise<Page<Item>>;

const LARGEST_PAGE = 1000;
/** Long lists are printed as several tables, because layout takes quadratic time in the number of rows. */
const ROWS_PER_TABLE = 200;

export async function* everyItem<Item>(fetch: Fetch<Item>, after?: string): AsyncGenerator<Item> {
  do {
    const page = await fetch({ limit: LARGEST_PAGE, after });
    yield* page.items;
    after = page.continuation_token ?? undefined;
  } while (after !== undefined);
}

/** One page as the user asked for it, which may take several of the service's. */
export async function fetchPage<Item>({ limit, after, all }: PagingOptions, fetch: Fetch<Item>): Promise<Page<Item>> {
  const wanted = limit ?? (all ? Infinity : 50);
  const items: Item[] = [];
  for (;;) {
    const page = await fetch({ limit: Math.min(LARGEST_PAGE, wanted - items.length), after });
    items.push(...page.items);
    if (page.continuation_token === null || items.length >= wanted) return { ...page, items, count: items.length };
    after = page.continuation_token;
  }
}

export function wholePage<Item>(items: Item[]): Page<Item> {
  return { items, count: items.length, total_count: items.length, continuation_token: null };
}

export function formatLongTable(head: string[], rows: (string | number)[][]): string {
  const pieces = Map.groupBy(rows, (_row, index) => Math.floor(index / ROWS_PER_TABLE));
  return [...pieces.values()].map((piece) => formatTable(head, piece)).join('\n\n');
}

export function reportPage<Item>(
  session: Session,
  page: Page<Item>,
  plural: string,
  columns: Record<string, (item: Item) => string | number>,
): void {
  const cells = (item: Item): (string | number)[] => Object.values(columns).map((cell) => cell(item));
  session.report(page, () =>
    page.count === 0 ? `No ${plural}.` : formatLongTable(Object.keys(columns), page.items.map(cells)),
  );
  if (page.continuation_token !== null && !session.isJson) {
    printNote(
      `Showing ${page.count} of ${page.total_count}. For more, add --after ${page.continuation_token} or --all.`,
    );
  }
}
