// How much to ask for at once, so that a download neither leaves a fast link idle nor blocks a slow one.

import type { Agent } from '../transport/agent.js';
import { LinkWindow } from '../transport/link-window.js';

/** So many requests share the window. */
export const REQUESTS_IN_FLIGHT = 3;
/** Each piece costs a process on the login node, and is held whole here. */
const MAX_PIECE_BYTES = 8 * 1024 * 1024;

const windows = new WeakMap<object, LinkWindow>();

/** Each session has its own, since a new connection may go over another network. */
export function downlinkOf(agent: Agent): LinkWindow {
  const session = agent.greeting ?? agent;
  const window = windows.get(session) ?? new LinkWindow(REQUESTS_IN_FLIGHT * MAX_PIECE_BYTES);
  windows.set(session, window);
  return window;
}

export const pieceBytesOf = (agent: Agent): number => Math.floor(downlinkOf(agent).bytes / REQUESTS_IN_FLIGHT);

/** Learns from a request whose reply has this many bytes. */
export async function timeReply<T>(agent: Agent, bytes: number, reply: Promise<T>): Promise<T> {
  const settle = downlinkOf(agent).track(bytes);
  let hasArrived = false;
  try {
    const value = await reply;
    hasArrived = true;
    return value;
  } finally {
    settle(hasArrived);
  }
}
