import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';
import type { Child } from '../page.ts';

export type Segment = [text: string, to: string, isCurrent: boolean];

export function Segmented({
  label,
  options,
  children,
}: {
  label: string;
  options: Segment[];
  children?: Child;
}): Child {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map(([text, to, isCurrent]) => (
        <a href={to} aria-current={isCurrent}>
          {text}
        </a>
      ))}
      {children}
    </div>
  );
}

interface SelectProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  children: Child;
}

export function Select({ label, value, onChange, children }: SelectProps): Child {
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => onChange(currentTarget.value)}
      onKeyDown={(event) => {
        // On Windows and Linux an arrow key would choose the next option at once, so it opens the list instead.
        if (!event.key.startsWith('Arrow') || !('showPicker' in HTMLSelectElement.prototype)) return;
        event.preventDefault();
        event.currentTarget.showPicker();
      }}
    >
      {children}
    </select>
  );
}

interface PagerProps {
  first: string | false;
  next: string | false;
  words?: [first: string, next: string];
}

export function Pager({ first, next, words = ['Newest', 'Older'] }: PagerProps): Child {
  return (
    <div class="pager">
      {first && (
        <a class="button" href={first}>
          ← {words[0]}
        </a>
      )}
      {next && (
        <a class="button" href={next}>
          {words[1]} →
        </a>
      )}
    </div>
  );
}

interface DialogProps {
  title: string;
  /** The text of the button that submits it. */
  action: string;
  /** The dialog closes when this succeeds, and otherwise shows why not. */
  onSubmit: (form: FormData) => Promise<void> | void;
  onClose: () => void;
  children: Child;
}

/** A modal form. It is open for as long as it is rendered. */
export function FormDialog({ title, action, onSubmit, onClose, children }: DialogProps): Child {
  const dialog = useRef<HTMLDialogElement>(null);
  const isBusy = useRef(false);
  const [problem, setProblem] = useState('');
  useLayoutEffect(() => {
    dialog.current!.showModal();
    dialog.current!.querySelector('input')?.select();
  }, []);

  async function submit(form: HTMLFormElement): Promise<void> {
    if (isBusy.current) return;
    isBusy.current = true;
    try {
      await onSubmit(new FormData(form));
      dialog.current?.close();
    } catch (error) {
      setProblem(messageOf(error));
    } finally {
      isBusy.current = false;
    }
  }

  return (
    <dialog ref={dialog} class="panel" aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <h2>{title}</h2>
        {children}
        <p class="problem" role="alert">
          {problem}
        </p>
        <div class="tools">
          <button class="button" type="button" onClick={() => dialog.current!.close()}>
            Cancel
          </button>
          <button class="button primary">{action}</button>
        </div>
      </form>
    </dialog>
  );
}
