import type { RunState } from './types.js';

export const LIVE_STATES: readonly RunState[] = ['pending', 'running', 'suspended'];

export const RUN_STATES: readonly RunState[] = [
  ...LIVE_STATES,
  'completed',
  'failed',
  'cancelled',
  'timeout',
  'out_of_memory',
  'node_failed',
  'preempted',
  'unknown',
];
