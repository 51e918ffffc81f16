import type { ComponentChildren } from 'preact';

export type Child = ComponentChildren;
export type Query = Record<string, string | undefined>;

/** The address that a view is asked to show. */
export interface Page {
  /** What the route's pattern captured of the path. */
  params: string[];
  query: Query;
  /** This address with some of the query changed, on the first page of its list. */
  with: (changes: Query) => string;
  /** Runs what the user asked for, says why if it fails, and loads the view again. */
  act: (action: () => Promise<unknown>) => void;
}

export interface Screen {
  title: string;
  content: Child;
  /** How soon to load it again. Without this it stays as it is. */
  refreshMs?: number | undefined;
}

/** A view loads its data first, so that the page changes in one step. */
export type View = (page: Page) => Promise<Screen>;

export const REFRESH_MS = 2000;
/** For figures that take the server longer. */
export const SLOW_REFRESH_MS = 10_000;

/** Every link is built here, and so stays within the page whatever its parts hold. */
export function href(path: (string | number)[], query: Query = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  const search = new URLSearchParams(given).toString();
  return `#/${path.map((part) => encodeURIComponent(String(part).toWellFormed())).join('/')}${search && `?${search}`}`;
}

export function go(address: string): void {
  location.hash = address;
}

export function pick(query: Query, keys: readonly string[]): Query {
  return Object.fromEntries(keys.filter((key) => query[key] !== undefined).map((key) => [key, query[key]]));
}

export function omit(query: Query, keys: readonly string[]): Query {
  return Object.fromEntries(Object.entries(query).filter(([key]) => !keys.includes(key)));
}
