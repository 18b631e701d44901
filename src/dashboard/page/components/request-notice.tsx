import { type ActionRequest, forgetRequest } from '../data/requests.js';
import { Notice } from './notice.js';

/** Says that an action waits for its cluster, or why it failed. */
export function RequestNotice({ action }: { action: ActionRequest }) {
  const { cluster, what, problem, isInBackground } = action;
  if (!problem) {
    const message = `The request to ${what} can take effect at any moment, even if you close this page.`;
    return <Notice tone="pending" title={`Waiting for ${cluster} to answer`} problem={{ message, hint: null }} />;
  }
  // The request may have arrived, and only its answer have been lost.
  const isUnsure = ['connection_failed', 'closed', 'timeout'].includes(problem.code);
  const title = isUnsure ? `No answer to the request to ${what}. It may still take effect.` : `Could not ${what}`;
  return (
    <Notice title={title} problem={problem}>
      {isInBackground && (
        <button type="button" onClick={() => forgetRequest(action)}>
          Dismiss
        </button>
      )}
    </Notice>
  );
}
