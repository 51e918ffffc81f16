import { useEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../model/errors.ts';

/**
 * Loads a part of a view by itself, where the rest should not wait for it. Both fields are undefined until it has
 * loaded, and again whenever `key` changes.
 */
export function useData<Data>(
  key: string,
  load: () => Promise<Data>,
  refreshMs?: number,
): { data?: Data; error?: string } {
  const [state, setState] = useState<{ key?: string; data?: Data; error?: string }>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function refresh(isFirst: boolean): Promise<void> {
      if (isFirst || !document.hidden) {
        const loaded = await latest.current().then(
          (data) => ({ data }),
          (error: unknown) => ({ error: messageOf(error) }),
        );
        if (!isCurrent) return;
        setState({ key, ...loaded });
      }
      if (refreshMs !== undefined) timer = setTimeout(() => void refresh(false), refreshMs);
    }
    void refresh(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key]);
  return state.key === key ? state : {};
}
