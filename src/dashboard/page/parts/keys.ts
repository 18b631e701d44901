import { useEffect, useRef } from 'preact/hooks';

/** Shortcuts for the whole page. They rest while the user types or a dialog is open. */
export function useKeys(actions: Record<string, () => unknown>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    const hear = (event: KeyboardEvent) => {
      const action = latest.current[event.key];
      const isBusy = (event.target as Element).matches('input, select') || document.querySelector('dialog[open]');
      if (!action || isBusy || event.metaKey || event.ctrlKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    document.addEventListener('keydown', hear);
    return () => document.removeEventListener('keydown', hear);
  }, []);
}
