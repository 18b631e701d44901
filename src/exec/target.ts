// An exec target is a running job as a command enters it: its Slurm id, its nodes, and the project that it holds.
import { SortieError } from '../core/errors.js';
import type { HeldProject } from './project.js';

export interface TargetNode {
  host: string;
  /** The position of the role whose image and variables apply there. */
  role: number;
  group?: string;
  /** Its part of a heterogeneous job. */
  hetGroup?: number;
}

export interface ExecTarget {
  /** A run id, or the Slurm id of an external job. */
  id: string;
  slurmId: string;
  nodes: TargetNode[];
  /** Absent for an external job. */
  unit?: { submission: number; attempt: number; task?: number };
  project?: HeldProject;
}

export interface ChosenNode extends TargetNode {
  /** Its position among the run's nodes, or in the chosen group. */
  rank: number;
}

/** The first node, unless the options say otherwise. */
export function chooseNodes(
  { id, nodes }: ExecTarget,
  { all, group, node }: { all?: boolean; group?: string; node?: number },
): [ChosenNode, ...ChosenNode[]] {
  const candidates = nodes
    .filter((each) => group === undefined || each.group === group)
    .map((each, rank) => ({ ...each, rank }));
  const [first, ...others] = candidates;
  if (!first) {
    const names = [...new Set(nodes.flatMap((each) => each.group ?? []))];
    throw new SortieError('usage', `${id} has no group ${group}.`, {
      hint: names.length ? `Its groups are ${names.join(', ')}.` : 'It has no groups.',
    });
  }
  if (node === undefined && (all || group !== undefined)) return [first, ...others];
  const chosen = candidates[node ?? 0];
  if (chosen) return [chosen];
  throw new SortieError('usage', `${id} has no node ${node}.`, {
    hint: `Its nodes count from 0: ${candidates.map(({ host }) => host).join(', ')}.`,
  });
}
