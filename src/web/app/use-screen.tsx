import { useEffect, useState } from 'preact/hooks';
import { messageOf, UserError } from '../../model/errors.ts';
import { href, REFRESH_MS, type Page, type Query, type Screen } from '../page.ts';
import { Empty, Heading } from '../parts/layout.tsx';
import { toast } from '../parts/toast.tsx';
import { ROUTES } from './routes.ts';

export interface Shown extends Screen {
  hash: string;
  /** While this stays the same, the view keeps its focus, its scroll position and what the reader has opened. */
  place: string;
  /** The code of the error that the last load ended in. */
  failure?: string | undefined;
  /** Set if the view was loaded before the connection was lost. */
  isStale?: boolean;
}

export function readAddress(hash: string): { path: string; query: Query } {
  const [, path = '', search] = /^#?\/?([^?]*?)\/?(?:\?(.*))?$/s.exec(hash)!;
  return { path, query: Object.fromEntries(new URLSearchParams(search)) };
}

function failureScreen(error: unknown): Screen & { failure: string } {
  const { code, suggestion } = error instanceof UserError ? error : new UserError('internal', '');
  const title = code === 'not_found' ? 'Not found' : 'This view could not be loaded';
  const content = (
    <>
      <Heading title={title} />
      <Empty title={messageOf(error)}>
        {suggestion && <p>{suggestion}</p>}
        <p>
          <a href="#/">Go to the overview</a>
        </p>
      </Empty>
    </>
  );
  const isLasting = ['not_found', 'usage', 'invalid_request', 'unauthenticated'].includes(code);
  return { title, content, failure: code, refreshMs: isLasting ? undefined : REFRESH_MS };
}

async function loadView(path: string, query: Query, act: Page['act']): Promise<Screen> {
  const [pattern, , view] = ROUTES.find(([candidate]) => candidate.test(path)) ?? [];
  if (!view) throw new UserError('not_found', 'There is no such page.');
  const parts = path.split('/').map(decodeURIComponent);
  const params = pattern!.exec(path)!.slice(1).map(decodeURIComponent);
  return view({ params, query, act, with: (changes) => href(parts, { ...query, after: undefined, ...changes }) });
}

/**
 * Loads the view at `hash`, and reloads it at the interval that it asks for. The old view stays until the new one has
 * loaded.
 */
export function useScreen(hash: string): Shown | undefined {
  const [shown, setShown] = useState<Shown>();
  useEffect(() => {
    const { path, query } = readAddress(hash);
    let [isCurrent, lastLoad, isDue] = [true, 0, false];
    let timer: ReturnType<typeof setTimeout> | undefined;

    function act(action: () => Promise<unknown>): void {
      void action()
        .catch((error: unknown) => toast(messageOf(error)))
        .then(() => (isCurrent ? load() : undefined));
    }

    async function load(): Promise<void> {
      clearTimeout(timer);
      const thisLoad = ++lastLoad;
      const screen: Screen & { failure?: string } = await loadView(path, query, act).catch(failureScreen);
      if (!isCurrent || thisLoad !== lastLoad) return;
      const { failure, refreshMs } = screen;
      setShown((old) =>
        // While the sidecar restarts, the last figures are more use than an error.
        failure === 'unreachable' && old?.hash === hash
          ? { ...old, failure, isStale: old.isStale ?? old.failure === undefined }
          : { ...screen, hash, place: `${path} ${query.after} ${query.offset} ${failure}` },
      );
      if (refreshMs !== undefined)
        timer = setTimeout(() => (document.hidden ? (isDue = true) : void load()), refreshMs);
    }

    const wake = (): void => {
      if (document.hidden || !isDue) return;
      isDue = false;
      void load();
    };
    document.addEventListener('visibilitychange', wake);
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', wake);
    };
  }, [hash]);
  return shown;
}
