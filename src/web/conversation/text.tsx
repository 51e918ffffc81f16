import { createContext } from 'preact';
import { useContext, useMemo, useRef, useState } from 'preact/hooks';
import * as format from '../format.ts';
import type { Child } from '../page.ts';
import { renderMarkdown } from './markdown.tsx';
import { createMarker, withSigns, type TextMark } from './marks.tsx';

const SHOWN_CHARACTERS = 4000;
const RAW_KEY = 'turnmark.raw_text';

const RawText = createContext({ isRaw: true, setRaw: (_isRaw: boolean): void => {} });

/** Formats the answers inside it as Markdown, until a `RawSwitch` inside it turns that off. */
export function FormattedAnswers({ children }: { children: Child }): Child {
  const [isRaw, setRaw] = useState(localStorage.getItem(RAW_KEY) === 'true');
  return <RawText.Provider value={{ isRaw, setRaw }}>{children}</RawText.Provider>;
}

export function RawSwitch(): Child {
  const { isRaw, setRaw } = useContext(RawText);
  function toggle(): void {
    localStorage.setItem(RAW_KEY, String(!isRaw));
    setRaw(!isRaw);
  }
  return (
    <label class="check">
      <input type="checkbox" checked={isRaw} onChange={toggle} />
      Raw text
    </label>
  );
}

interface TextProps {
  text: string;
  kind?: 'text' | 'data' | 'answer';
  marks?: TextMark[] | undefined;
}

/** Someone else's text. A long one is laid out only on request. */
export function LongText({ text, kind = 'text', marks = [] }: TextProps): Child {
  const [isWhole, setWhole] = useState(false);
  const block = useRef<HTMLDivElement>(null);
  const isMarkdown = !useContext(RawText).isRaw && kind === 'answer';
  const shown = isWhole ? text : text.slice(0, SHOWN_CHARACTERS);
  const body = useMemo(() => {
    const [signed, textOf] = [withSigns(shown, marks), createMarker()];
    return isMarkdown ? renderMarkdown(signed, textOf) : textOf(signed);
  }, [shown, isMarkdown, JSON.stringify(marks)]);
  function showAll(): void {
    setWhole(true);
    block.current!.focus({ preventScroll: true });
  }
  return (
    // Data scrolls inside its box, so the keyboard must reach it.
    <div
      ref={block}
      class={kind === 'data' ? 'data' : isMarkdown ? 'text markdown' : 'text'}
      tabIndex={kind === 'data' ? 0 : -1}
    >
      {body}
      {shown.length < text.length && (
        <>
          {'… '}
          <button class="button small" onClick={showAll}>
            Show all {format.count(text.length)} characters
          </button>
        </>
      )}
    </div>
  );
}

export function DataText({ value }: { value: unknown }): Child {
  return <LongText kind="data" text={typeof value === 'string' ? value : JSON.stringify(value, null, 2)} />;
}

interface FoldProps {
  summary: Child;
  kind?: string;
  isOpenAtFirst?: boolean;
  children: Child;
}

/** Its body is rendered only while it is open, so that a turn of thousands of steps still opens at once. */
export function Fold({ summary, kind = '', isOpenAtFirst = false, children }: FoldProps): Child {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  return (
    <details class={`fold ${kind}`} open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="fold-body">{children}</div>}
    </details>
  );
}
