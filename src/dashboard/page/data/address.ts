// The page's URL holds all of its state: the view, the run, and the filters.
import { useEffect, useState } from 'preact/hooks';
import { keyOf, type Query, queryText, type RunKey, token } from './api.js';

export type Address = Record<string, string | undefined>;

const current = (): Address => Object.fromEntries(new URLSearchParams(location.search));

export const linkTo = (query: Query): string => queryText({ token, ...query });

export const linkToRun = ({ cluster, id }: RunKey): string => linkTo({ on: cluster, run: id });

/** Without a second run, it leads to the list, where the user chooses one. */
export const linkToComparison = (first: RunKey, second?: RunKey): string =>
  linkTo({ compare: keyOf(first), with: second && keyOf(second) });

/** Changes some of the URL's parameters, without adding to the browser's history. */
export function updateAddress(query: Query): void {
  history.replaceState(null, '', linkTo({ ...current(), ...query }));
  dispatchEvent(new Event('popstate'));
}

/** Sent while the old view still stands as the user saw it. */
export const LEAVE_EVENT = 'sortie-leave';

export function navigate(link: string): void {
  dispatchEvent(new Event(LEAVE_EVENT));
  history.pushState(null, '', link);
  dispatchEvent(new Event('popstate'));
  scrollTo(0, 0);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    addEventListener('popstate', () => setAddress(current()));
    addEventListener('click', (event) => {
      // A plain click on one of the page's own links changes the view without loading the page again.
      const link = (event.target as Element).closest('a')?.getAttribute('href');
      if (!link?.startsWith('?') || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      navigate(link);
    });
  }, []);
  return address;
}
