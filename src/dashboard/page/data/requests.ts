// The actions that the user has confirmed. They outlive their dialog, and the page that they were sent from.
import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../../api-types.js';
import { request } from './api.js';
import { refreshAll } from './poll.js';

/** A cancel may wait three seconds for its job to stop. */
const OVERDUE_MS = 4000;
const CHANGE_EVENT = 'sortie-requests';

export interface ActionRequest {
  cluster: string;
  /** Such as `cancel train`. */
  what: string;
  isOverdue?: boolean;
  problem?: Problem;
  /** Its dialog has been closed, so the page must say how it fares. */
  isInBackground?: boolean;
}

const requests = new Set<ActionRequest>();

export function updateRequest(action: ActionRequest, changes: Partial<ActionRequest>): void {
  Object.assign(action, changes);
  dispatchEvent(new Event(CHANGE_EVENT));
}

export function forgetRequest(action: ActionRequest): void {
  requests.delete(action);
  dispatchEvent(new Event(CHANGE_EVENT));
}

/** Resolves to the body, or to undefined after a problem, which stays listed until it is forgotten. */
export async function sendRequest(action: ActionRequest, path: string): Promise<string | undefined> {
  requests.add(action);
  const timer = setTimeout(() => updateRequest(action, { isOverdue: true }), OVERDUE_MS);
  try {
    const body = await request(path, { method: 'POST' });
    forgetRequest(action);
    return body;
  } catch (problem) {
    updateRequest(action, { isOverdue: false, problem: problem as Problem });
    return undefined;
  } finally {
    clearTimeout(timer);
    refreshAll();
  }
}

/** Those that are under way or have failed. */
export function useRequests(): ActionRequest[] {
  const [all, setAll] = useState([...requests]);
  useEffect(() => {
    const update = () => setAll([...requests]);
    addEventListener(CHANGE_EVENT, update);
    return () => removeEventListener(CHANGE_EVENT, update);
  }, []);
  return all;
}
