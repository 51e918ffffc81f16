import type { UserError } from '../model/errors.ts';
import { signIn } from './api.ts';
import { h } from './dom.ts';
import type { Screen } from './page.ts';

export function signInScreen(onSignedIn: () => void): Screen {
  // Without a `name`, so that not even a form sent by the browser itself could put the token in a URL.
  const token = h('input', { type: 'password', required: true, autocomplete: 'current-password' }) as HTMLInputElement;
  const remember = h('input', { type: 'checkbox' }) as HTMLInputElement;
  const problem = h('p.problem', { role: 'alert' });
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    signIn(token.value.trim(), remember.checked).then(onSignedIn, ({ code, message }: UserError) => {
      problem.textContent = code === 'unauthenticated' ? 'That token was not accepted.' : message;
      token.select();
    });
  };
  const content = h(
    'form.panel.sign-in',
    { onsubmit, 'data-fixed': 'sign-in' },
    h('h1', {}, 'Sign in'),
    h(
      'p.muted',
      {},
      "This dashboard shows users' conversations. Enter the ",
      h('code', {}, 'admin.token'),
      " of the sidecar's config.",
    ),
    h('label.field', {}, 'Token', token),
    h('label.check', {}, remember, 'Stay signed in on this device'),
    problem,
    h('button.button.primary', {}, 'Sign in'),
  );
  return { title: 'Sign in', content };
}
