import type { RuntimeName } from '../protocol/runtimes.js';
import type { ClusterSpec } from '../spec/resolved.js';
import type { TransferOptions } from '../transfer/types.js';
import type { Agent } from '../transport/agent.js';

export interface ImageServices {
  agent: Agent;
  cluster: ClusterSpec;
  note(text: string): void;
}

/** What one image is prepared for. */
export interface ImageContext extends ImageServices {
  /** Absent where the job is to look for one on its node, which will do for a .sif or .sqsh file. */
  runtime?: RuntimeName;
  /** The cluster's architecture, as `uname -m` says it. */
  machine: string;
  options: TransferOptions;
}

/** An image that the cluster's nodes can run. */
export interface PlacedImage {
  /** Absolute, or relative to the store. */
  path: string;
  /** Changes when its content does. */
  identity: string;
  /** The folders of the store that `rm` must keep for it. */
  uses: string[];
}
