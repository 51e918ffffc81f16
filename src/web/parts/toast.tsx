import { useEffect, useState } from 'preact/hooks';
import type { Child } from '../page.ts';

const SHOWN_MS = 6000;

let show: ((message: { text: string }) => void) | undefined;

export function toast(text: string): void {
  show?.({ text });
}

export function Toast(): Child {
  const [message, setMessage] = useState<{ text: string }>();
  show = setMessage;
  useEffect(() => {
    const timer = setTimeout(() => setMessage(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toast" role="status">
      {message?.text}
    </div>
  );
}
