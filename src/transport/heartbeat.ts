import { HEARTBEAT_SECONDS } from '../protocol/wire.js';

/** The connection counts as lost after this many heartbeat intervals without a byte. */
const MAX_MISSED_HEARTBEATS = 4;
/** The first byte takes longer, because the login and the user's rc files come before it. */
const MAX_MISSED_HEARTBEATS_AT_START = 11;

export interface Heartbeat {
  /** Call this whenever bytes arrive. */
  reset(): void;
  stop(): void;
}

interface HeartbeatOptions {
  /** Asks the agent for a sign of life. */
  ping(): void;
  /** Whether the agent has ever answered in this session. */
  hasAnswered(): boolean;
  onSilence(): void;
}

/**
 * Notices a connection that has gone silent. Heartbeats are counted, not timed, so that a laptop's sleep or a blocked
 * event loop is not taken for silence.
 */
export function startHeartbeat({ ping, hasAnswered, onSilence }: HeartbeatOptions): Heartbeat {
  let missed = 0;
  const beat = () => {
    missed++;
    const limit = hasAnswered() ? MAX_MISSED_HEARTBEATS : MAX_MISSED_HEARTBEATS_AT_START;
    if (missed < limit) ping();
    else onSilence();
  };
  const timer = setInterval(beat, HEARTBEAT_SECONDS * 1000).unref();
  return {
    reset() {
      missed = 0;
    },
    stop: () => clearInterval(timer),
  };
}
