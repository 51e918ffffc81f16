import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { go, href, omit, type Child, type Query } from '../page.ts';
import { scopeIn } from '../scope.ts';
import { currentToken, signOut } from '../session.ts';
import { ROUTES } from './routes.ts';
import { readAddress } from './use-screen.tsx';

const CONNECTIONS = { live: 'Live', connected: 'Connected', stored: 'Stored data', lost: 'Connection lost' };
export type Connection = keyof typeof CONNECTIONS;

/** Going from one of these tabs to another keeps the time range and the source. */
const LIVE_TABS: Record<string, string> = {
  '': 'Overview',
  turns: 'Turns',
  topics: 'Topics',
  agent: 'Agent',
  feedback: 'Feedback',
};
const TABS = { ...LIVE_TABS, runs: 'Runs', labels: 'Labels' };

const THEME_KEY = 'turnmark.theme';
const THEMES = ['auto', 'light', 'dark'];

export function Brand(): Child {
  return (
    <a class="brand" href="#/">
      Turnmark
    </a>
  );
}

/** Steps through following the system, light and dark. */
export function ThemeButton(): Child {
  const [theme, setTheme] = useState(localStorage.getItem(THEME_KEY) ?? 'auto');
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);
  function step(): void {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!;
    localStorage.setItem(THEME_KEY, next);
    setTheme(next);
  }
  return (
    <button class="button quiet" onClick={step}>
      Theme: {theme}
    </button>
  );
}

/** On the turn list it searches within that list's filters, and elsewhere in all turns. */
function SearchBox({ filter }: { filter: Query }): Child {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (field.current!.value = filter.q ?? ''), [filter.q]);
  function submit(event: Event): void {
    event.preventDefault();
    const text = field.current!.value.trim();
    go(href(['turns'], { ...filter, q: text || undefined }));
  }
  return (
    <form class="search" role="search" onSubmit={submit}>
      <input
        ref={field}
        type="search"
        dir="auto"
        placeholder="Search a phrase or an id"
        aria-label="Search turns"
        title="A phrase; a conversation, user, response or trace id; or a traceparent"
      />
    </form>
  );
}

export function TopBar({ hash, connection }: { hash: string; connection: Connection | undefined }): Child {
  const { path, query } = readAddress(hash);
  const current = ROUTES.find(([pattern]) => pattern.test(path))?.[1];
  const scopeFor = (tab: string): Query =>
    tab in LIVE_TABS && tab !== current && current! in LIVE_TABS ? scopeIn(query) : {};
  return (
    <header class="top">
      <Brand />
      <nav aria-label="Main">
        {Object.entries(TABS).map(([tab, name]) => (
          <a href={href([tab], scopeFor(tab))} aria-current={tab === current ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <SearchBox filter={path === 'turns' ? omit(query, ['after']) : {}} />
      <div class="top-end">
        <span id="connection" class="connection" role="status" data-state={connection}>
          {connection && CONNECTIONS[connection]}
        </span>
        <ThemeButton />
        {currentToken() !== undefined && (
          <button class="button quiet" onClick={signOut}>
            Sign out
          </button>
        )}
      </div>
    </header>
  );
}
