import { useLayoutEffect, useRef } from 'preact/hooks';

const FIELDS = 'input, select';

/** Keyboard shortcuts for the whole page. They are off while the user types or a dialog is open. */
export function useKeys(actions: Record<string, () => unknown>): void {
  const latest = useRef(actions);
  latest.current = actions;
  // useEffect would run only after the next paint, and a key that is pressed before that would be lost.
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      const isBusy = (event.target as Element).matches(FIELDS) || document.querySelector('dialog[open]');
      if (!action || isBusy || event.metaKey || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    document.addEventListener('keydown', onKeyDown);
    return () => document.removeEventListener('keydown', onKeyDown);
  }, []);
}

/** Esc leaves a field, so that the shortcuts work again. A search box keeps its text. */
export function leaveFieldOnEscape(event: KeyboardEvent): void {
  const field = event.target as HTMLElement;
  if (event.key !== 'Escape' || !field.matches(FIELDS) || field.closest('dialog')) return;
  event.preventDefault();
  field.blur();
}
