import type { Child } from './dom.ts';

export type Query = Record<string, string | undefined>;

export interface Page {
  /** The variable parts of the path. */
  params: string[];
  query: Query;
  /** Changes some of the query, and goes back to the first page of a list. */
  change: (changes: Query) => void;
  /** Runs what the user asked for, says why if it fails, and draws the view again. */
  act: (action: () => Promise<unknown>) => void;
}

export interface Screen {
  title: string;
  content: Child;
  /** Whether to draw it again every few seconds. */
  isLive?: boolean;
}

export type View = (page: Page) => Promise<Screen>;

/** Every link is built here, and so stays within the page whatever its parts hold. */
export function href(path: (string | number)[], query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const search = new URLSearchParams(given).toString();
  return `#/${path.map((part) => encodeURIComponent(String(part).toWellFormed())).join('/')}${search && `?${search}`}`;
}

export function pick(query: Query, keys: readonly string[]): Query {
  return Object.fromEntries(keys.filter((key) => query[key] !== undefined).map((key) => [key, query[key]]));
}
