import { h, type Child } from '../dom.ts';
import * as format from '../format.ts';

const SHOWN_CHARACTERS = 4000;

/** Someone else's text, exactly as written. A long one is laid out only on request. */
export function longText(text: string, selector: string = 'div.text'): HTMLElement {
  const block = h(selector, { dir: 'auto' }, text.slice(0, SHOWN_CHARACTERS));
  if (text.length <= SHOWN_CHARACTERS) return block;
  const onclick = (): void => {
    block.textContent = text;
    block.tabIndex = -1;
    block.focus({ preventScroll: true });
  };
  block.append('… ', h('button.button.small', { onclick }, `Show all ${format.count(text.length)} characters`));
  return block;
}

export function dataText(value: unknown): HTMLElement {
  return longText(typeof value === 'string' ? value : JSON.stringify(value, null, 2), 'pre.data');
}

/** Its body is built when it is first opened, so that a turn of thousands of steps still opens at once. */
export function fold(
  summary: Child,
  body: () => Child,
  { kind = '', open = false }: { kind?: string; open?: boolean } = {},
): HTMLElement {
  const details = h('details.fold', { class: kind, open }, h('summary', {}, summary));
  details.addEventListener('toggle', () => details.append(h('div.fold-body', {}, body())), { once: true });
  return details;
}
