import type { Agent } from '../transport/agent.js';

export interface TransferServices {
  agent: Agent;
  /** Tells the user of files that were left out. */
  note(text: string): void;
}
