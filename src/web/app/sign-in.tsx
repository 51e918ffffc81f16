import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { UserError } from '../../model/errors.ts';
import { checkToken } from '../api.ts';
import type { Child } from '../page.ts';
import { keepToken } from '../session.ts';
import { Brand, ThemeButton } from './top-bar.tsx';

export function SignIn(): Child {
  const field = useRef<HTMLInputElement>(null);
  const remember = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState('');
  useLayoutEffect(() => {
    document.title = 'Sign in · Turnmark';
    field.current!.focus();
  }, []);

  function submit(event: Event): void {
    event.preventDefault();
    const token = field.current!.value.trim();
    const isRemembered = remember.current!.checked;
    checkToken(token).then(
      () => keepToken(token, isRemembered),
      ({ code, message, suggestion = '' }: UserError) => {
        setProblem(code === 'unauthenticated' ? 'That token was not accepted.' : `${message} ${suggestion}`);
        field.current?.select();
      },
    );
  }

  return (
    <>
      <header class="top">
        <Brand />
        <div class="top-end">
          <ThemeButton />
        </div>
      </header>
      <main>
        <form class="panel sign-in" onSubmit={submit}>
          <h1>Sign in</h1>
          <p class="muted">
            This dashboard shows users' conversations. Enter the <code>admin.token</code> of the sidecar's config.
          </p>
          <label class="field">
            Token
            {/* Without a `name`, so that not even a form sent by the browser itself could put the token in a URL. */}
            <input ref={field} type="password" required autocomplete="current-password" />
          </label>
          <label class="check">
            <input ref={remember} type="checkbox" />
            Stay signed in on this device
          </label>
          <p class="problem" role="alert">
            {problem}
          </p>
          <button class="button primary">Sign in</button>
        </form>
      </main>
    </>
  );
}
