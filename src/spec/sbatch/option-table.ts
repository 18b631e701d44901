// sbatch's options from 21.08 to 26.05, in getopt's notation: `:` takes a value, `::` may take one after `=`.
const TABLE = `
  A/account: acctg-freq: a/array: batch: bb: bbf: b/begin: D/chdir: cluster-constraint: cluster: M/clusters: comment:
  consolidate-segments C/constraint: container: container-id: container-type: contiguous S/core-spec:
  cores-per-socket: cpu-freq: cpus-per-gpu: c/cpus-per-task: deadline: delay-boot: d/dependency: m/distribution:
  e/error: x/exclude: exclusive:: export: export-file: external extra: B/extra-node-info: get-user-env:: gid:
  gpu-bind: gpu-freq: G/gpus: gpus-per-node: gpus-per-socket: gpus-per-task: gres: gres-flags: h/help hint: H/hold
  ignore-pbs i/input: J/job-name: kill-on-invalid-dep: L/licenses: mail-type: mail-user: mcs-label: mem: mem-bind:
  mem-per-cpu: mem-per-gpu: mem-update: mincpus: network: nice:: k/no-kill:: no-requeue F/nodefile: w/nodelist:
  N/nodes: n/ntasks: ntasks-per-core: ntasks-per-gpu: ntasks-per-node: ntasks-per-socket: oom-kill-step:: open-mode:
  o/output: O/overcommit s/oversubscribe parsable p/partition: power: prefer: priority: profile: propagate:: q/qos:
  Q/quiet reboot requeue:: reservation: resources: resv-ports:: segment: signal: sockets-per-node: spread-job
  spread-segments stepmgr switches: tasks-per-node: test-only thread-spec: threads-per-core: t/time: time-min: tmp:
  tres-bind: tres-per-task: uid: usage use-min-nodes v/verbose V/version W/wait wait-all-nodes: wckey: wrap:`;
const SYNONYMS: Record<string, string> = { 'tasks-per-node': 'ntasks-per-node', cluster: 'clusters' };
/** Added after 22.05. They must not make an abbreviation ambiguous that scripts already use. */
const NEWER =
  /^(container-(id|type)|external|extra|mem-update|oom-kill-step|resources|resv-ports|.*segments?|stepmgr|tres-.*)$/;

export interface SbatchOption {
  name: string;
  letter?: string;
  value: 'none' | 'required' | 'optional';
}

const VALUE_BY_COLONS = ['none', 'required', 'optional'] as const;

let options: Map<string, SbatchOption> | undefined;

/** By every full long name. */
export function sbatchOptions(): Map<string, SbatchOption> {
  options ??= new Map(
    [...TABLE.matchAll(/(?:(\w)\/)?([a-z-]+)(:*)/g)].map(([, letter, name = '', colons = '']) => [
      name,
      { name: SYNONYMS[name] ?? name, letter, value: VALUE_BY_COLONS[colons.length] ?? 'none' },
    ]),
  );
  return options;
}

export const shortOption = (letter: string): SbatchOption | undefined =>
  [...sbatchOptions().values()].find((option) => option.letter === letter);

/** The options that a long name or its abbreviation can mean. If there is none, a site's plugin may know it. */
export function longOptions(typed: string): SbatchOption[] {
  const exact = sbatchOptions().get(typed);
  if (exact) return [exact];
  const matches = [...sbatchOptions()].filter(([name]) => name.startsWith(typed));
  const older = matches.filter(([name]) => !NEWER.test(name));
  return [...new Map((older.length ? older : matches).map(([, option]) => [option.name, option])).values()];
}
