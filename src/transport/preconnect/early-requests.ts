import type { Frame, RawRequest } from '../frames.js';

const MAX_REQUESTS = 32;

/**
 * A session's early requests: those in its ssh command line, which the agent starts on before the CLI has asked for
 * them. Their answers are kept here until the CLI makes the same request.
 */
export class EarlyRequests {
  /** The requests of this session that the next process should send early. */
  readonly forNextTime: RawRequest[] = [];
  /** The frames that have come so far, by the id of the call. */
  readonly #unclaimed = new Map<number, { request: RawRequest; frames: Frame[] }>();

  /** `inCommandLine` are the session's first calls, with ids from 1. */
  constructor(readonly inCommandLine: readonly RawRequest[]) {
    for (const [index, request] of inCommandLine.entries()) this.#unclaimed.set(index + 1, { request, frames: [] });
  }

  keepIfUnclaimed(frame: Frame): void {
    this.#unclaimed.get(frame.id)?.frames.push(frame);
  }

  /** Notes the request for next time. If it was sent early, returns that call's id and its frames so far. */
  claim(request: RawRequest): { id: number; frames: Frame[] } | undefined {
    const isNoted = this.forNextTime.some((each) => isSameRequest(each, request));
    if (!isNoted && this.forNextTime.length < MAX_REQUESTS) this.forNextTime.push(request);

    for (const [id, early] of this.#unclaimed) {
      if (!isSameRequest(early.request, request)) continue;
      this.#unclaimed.delete(id);
      return { id, frames: early.frames };
    }
    return undefined;
  }
}

const isSameRequest = (a: RawRequest, b: RawRequest) => JSON.stringify(a) === JSON.stringify(b);
