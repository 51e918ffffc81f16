import { messageOf, UserError } from '../model/errors.ts';
import { api, isSignedIn, signOut } from './api.ts';
import { h, patch } from './dom.ts';
import { href, type Page, type Query, type Screen } from './page.ts';
import { empty, heading, link, toast } from './parts.ts';
import { ROUTES } from './routes.ts';
import { signInScreen } from './sign-in.ts';
import { startTheme } from './theme.ts';

const REFRESH_MS = 2000;

const element = (selector: string): HTMLElement => document.querySelector(selector)!;
const main = element('main');

let lastDraw = 0;
let timer: ReturnType<typeof setTimeout> | undefined;
let shown: { hash: string; place: string; isLive: boolean } | undefined;

function readLocation(): { path: string; query: Query } {
  const [, path = '', search] = /^#?\/?([^?]*?)\/?(?:\?(.*))?$/s.exec(location.hash)!;
  return { path, query: Object.fromEntries(new URLSearchParams(search)) };
}

function act(action: () => Promise<unknown>): void {
  void action()
    .catch((error: unknown) => toast(messageOf(error)))
    .then(draw);
}

async function load(path: string, query: Query): Promise<Screen> {
  const [pattern, section, view] = ROUTES.find(([candidate]) => candidate.test(path)) ?? [];
  for (const tab of document.querySelectorAll<HTMLElement>('nav a')) {
    tab.ariaCurrent = tab.dataset.section === section ? 'page' : null;
  }
  if (!view) throw new UserError('not_found', 'There is no such page.');
  const change: Page['change'] = (changes) => {
    location.hash = href(path.split('/').map(decodeURIComponent), { ...query, after: undefined, ...changes });
  };
  return view({ params: pattern!.exec(path)!.slice(1).map(decodeURIComponent), query, change, act });
}

function failureScreen(error: unknown): Screen {
  const { code, suggestion } = error instanceof UserError ? error : new UserError('internal', '');
  if (code === 'unauthenticated') {
    signOut();
    return signInScreen(() => void draw());
  }
  const title = code === 'not_found' ? 'Not found' : 'This view could not be loaded';
  const advice = [suggestion && h('p', {}, suggestion), h('p', {}, link('#/', 'Go to the overview'))];
  return {
    title,
    content: [heading(title), empty(messageOf(error), advice)],
    isLive: code === 'unreachable' || code === 'internal',
  };
}

function showConnection(state: 'live' | 'stored' | 'lost'): void {
  const indicator = element('#connection');
  const text = { live: 'Live', stored: 'Stored data', lost: 'Connection lost' }[state];
  indicator.dataset.state = state;
  if (indicator.textContent !== text) indicator.textContent = text;
}

function show(screen: Screen, hash: string, place: string): void {
  const isElsewhere = place !== shown?.place;
  if (isElsewhere) main.replaceChildren();
  patch(main, screen.content);
  document.title = `${screen.title} · Turnmark`;
  element('#sign-out').hidden = !isSignedIn();
  if (isElsewhere) {
    const field = main.querySelector<HTMLElement>('input[type=password]');
    // As after following a link to another document, though not when the document itself has just been opened.
    if (field || shown) (field ?? main).focus({ preventScroll: true });
    scrollTo(0, history.state?.scroll ?? 0);
  }
  shown = { hash, place, isLive: screen.isLive ?? false };
}

async function draw(): Promise<void> {
  clearTimeout(timer);
  const thisDraw = ++lastDraw;
  const { hash } = location;
  const { path, query } = readLocation();
  main.ariaBusy = String(hash !== shown?.hash);
  let failure: unknown;
  const screen = await load(path, query).catch((error: unknown) => failureScreen((failure = error)));
  if (thisDraw !== lastDraw) return;
  const isLost = failure instanceof UserError && failure.code === 'unreachable';
  showConnection(isLost ? 'lost' : api.getStatus ? 'live' : 'stored');
  // While the sidecar restarts, the last figures are more use than an error.
  if (!isLost || hash !== shown?.hash) show(screen, hash, `${path} ${query.after} ${failure === undefined}`);
  main.ariaBusy = 'false';
  if (screen.isLive && !document.hidden) timer = setTimeout(() => void draw(), REFRESH_MS);
}

startTheme(element('#theme'));
element('#skip').addEventListener('click', () => main.focus());
element('#sign-out').addEventListener('click', () => act(async () => signOut()));
// The browser would restore the position before the view has been loaded.
history.scrollRestoration = 'manual';
main.addEventListener('click', () => history.replaceState({ scroll: scrollY }, ''));
addEventListener('hashchange', () => void draw());
document.addEventListener('visibilitychange', () => shown?.isLive && !document.hidden && void draw());
await draw();
