import { Fragment } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { api } from '../api.ts';
import type { Child } from '../page.ts';
import { Notice } from '../parts/layout.tsx';
import { Toast } from '../parts/toast.tsx';
import { currentToken, forgetToken, onSessionChange } from '../session.ts';
import { SignIn } from './sign-in.tsx';
import { TopBar, type Connection } from './top-bar.tsx';
import { useScreen, type Shown } from './use-screen.tsx';

function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const update = (): void => setHash(location.hash);
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return hash;
}

function connectionOf({ failure, refreshMs }: Shown): Connection {
  if (failure === 'unreachable') return 'lost';
  if (!api.getStatus) return 'stored';
  return refreshMs === undefined || failure ? 'connected' : 'live';
}

function Dashboard({ onRefused }: { onRefused: () => void }): Child {
  const hash = useHash();
  const shown = useScreen(hash);
  const main = useRef<HTMLElement>(null);
  const hasShown = useRef(false);
  const isRefused = shown?.failure === 'unauthenticated';

  useLayoutEffect(() => {
    if (isRefused) onRefused();
    else if (shown) document.title = `${shown.title} · Turnmark`;
  }, [isRefused, shown?.title]);
  useLayoutEffect(() => {
    if (!shown) return;
    // Move the focus to the new view, as a page load would, except on the first load.
    if (hasShown.current) main.current!.focus({ preventScroll: true });
    hasShown.current = true;
    scrollTo(0, history.state?.scroll ?? 0);
  }, [shown?.place]);

  return (
    <>
      <button class="button skip" onClick={() => main.current!.focus()}>
        Skip to content
      </button>
      <TopBar hash={hash} connection={shown && connectionOf(shown)} />
      <main
        ref={main}
        tabIndex={-1}
        aria-busy={shown?.hash !== hash}
        onClick={() => history.replaceState({ scroll: scrollY }, '')}
      >
        {shown?.isStale && (
          <Notice tone="bad" title="The sidecar does not answer.">
            This is what it showed last, and says nothing about now.
          </Notice>
        )}
        <Fragment key={shown?.place}>{!isRefused && shown?.content}</Fragment>
      </main>
      <Toast />
    </>
  );
}

export function App(): Child {
  const [{ token, needsToken }, setSession] = useState(() => ({ token: currentToken(), needsToken: false }));
  // When the token is gone, clear the screen at once, without asking the server.
  useEffect(
    () =>
      onSessionChange(() =>
        setSession((old) => {
          const now = currentToken();
          return now === old.token ? old : { token: now, needsToken: now === undefined };
        }),
      ),
    [],
  );
  const onRefused = (): void => (token === undefined ? setSession({ token, needsToken: true }) : forgetToken());
  return needsToken ? <SignIn /> : <Dashboard key={token} onRefused={onRefused} />;
}
