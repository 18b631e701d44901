import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { count } from '../format.js';

/** The first of the items, and a button that adds another page of them while there are more. */
export function usePages<T>(items: readonly T[], perPage: number, noun: string): [T[], ComponentChildren] {
  const [shown, setShown] = useState(perPage);
  const button = items.length > shown && (
    <button type="button" class="more" onClick={() => setShown(shown + perPage)}>
      Show more of {count(items.length, noun)}
    </button>
  );
  return [items.slice(0, shown), button];
}
