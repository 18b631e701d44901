import type { Duration } from '../spec/types.js';
import type { CallOptions } from '../state/options.js';

export type CheckOptions = CallOptions & {
  /** Also submit one tiny job with the cluster's defaults, report what it finds on its node, and remove it. */
  job?: boolean;
  /** How long that job may wait in the queue. The default is 1m. */
  timeout?: Duration;
};

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
  hint: string | null;
}

export interface NodeJob {
  slurmId: string;
  user: string;
  name: string;
  state: string;
}
