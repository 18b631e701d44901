// All that the page shows follows from its URL.
import { useEffect, useState } from 'preact/hooks';
import { type Query, queryText, type RunKey, token } from './api.js';

export type Address = Record<string, string | undefined>;

const current = (): Address => Object.fromEntries(new URLSearchParams(location.search));

export const linkTo = (query: Query): string => queryText({ token, ...query });

export const linkToRun = ({ cluster, id }: RunKey): string => linkTo({ on: cluster, run: id });

/** Changes part of the URL, without a step in the history. */
export function amend(query: Query): void {
  history.replaceState(null, '', linkTo({ ...current(), ...query }));
  dispatchEvent(new Event('popstate'));
}

export function go(link: string): void {
  history.pushState(null, '', link);
  dispatchEvent(new Event('popstate'));
  scrollTo(0, 0);
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useEffect(() => {
    addEventListener('popstate', () => setAddress(current()));
    addEventListener('click', (event) => {
      const link = (event.target as Element).closest('a')?.getAttribute('href');
      if (!link?.startsWith('?') || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      go(link);
    });
  }, []);
  return address;
}
