// What the caller's flags change in a batch script that a file gives.
import type { SourceFile } from '../formats/conversion.js';
import type { Job } from '../job-types.js';
import { type Layer, readLayer } from './layers.js';
import { mergeJobs, withoutJobName, withoutKeys } from './merge.js';

interface Caller extends Pick<SourceFile, 'cwd' | 'onCluster' | 'onNote'> {
  flags?: Job;
  sbatchArgs?: readonly string[];
}

type Layers = { files: Layer[]; flags: Layer };

export async function withScriptFlags(stated: Layers, caller: Caller): Promise<Layers> {
  const { files, flags } = caller.sbatchArgs?.length ? await withArgs(stated, caller.sbatchArgs, caller) : stated;
  const { name, script } = flags.job;
  // The flags then hold a copy of the file's script, which merging would take for the caller's own.
  const isRenamedCopy = name !== undefined && script && !caller.flags?.script;
  return { files, flags: isRenamedCopy ? { ...flags, job: { ...flags.job, script: withoutJobName(script) } } : flags };
}

async function withArgs({ files, flags }: Layers, words: readonly string[], caller: Caller): Promise<Layers> {
  const { withSbatchArgs } = await import('../formats/sbatch-args.js');
  const base = files.map(({ job }) => job).reduce(mergeJobs, {});
  const { job, hasArray } = withSbatchArgs(flags.job, base, words, caller);
  // A script's %N is part of its --array.
  const withoutLimit = (layer: Layer) =>
    hasArray && layer.job.script?.array ? { ...layer, job: withoutKeys(layer.job, ['parallel']) } : layer;
  return { files: files.map(withoutLimit), flags: readLayer(job, flags.origin, caller.cwd) };
}
