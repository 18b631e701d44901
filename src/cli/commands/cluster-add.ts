import { execFile } from 'node:child_process';
import { isDeepStrictEqual, promisify } from 'node:util';
import { openCluster } from '../../api/cluster.js';
import { SortieError } from '../../core/errors.js';
import type { ScratchCheck } from '../../inventory/check.js';
import { resolveCluster } from '../../spec/config.js';
import { saveCluster } from '../../spec/config-edit.js';
import { hasSlurm } from '../../spec/local-slurm.js';
import { PRESETS } from '../../spec/presets.js';
import type { ClusterConfig } from '../../spec/types.js';
import { errorColors } from '../colors.js';
import { type Command, type Context, flag } from '../command.js';
import { confirm } from '../confirm.js';
import { usageError } from '../errors.js';
import { describeChecks } from '../show/checks.js';
import { canPrompt, note, printJson, printToStderr } from '../terminal.js';

type Flags = { ssh?: string; preset?: string; slurmCluster?: string; root?: string; force?: boolean; check?: boolean };

export default {
  arguments: ['<new-name>'],
  details:
    'Without --ssh and --preset, sortie looks for the name among the aliases in ~/.ssh/config and among the ' +
    'presets. If it is neither, sortie uses Slurm on this machine. The cluster is saved even if it cannot be ' +
    'reached.',
  flags: [
    flag('--ssh <target>', 'how to reach the login node: an alias in ~/.ssh/config, or user@host[:port]'),
    flag('--preset <preset>', `a site's settings: ${Object.keys(PRESETS).join(', ')}, or the path of a file`),
    flag('--slurm-cluster <name>', "Slurm's --clusters, for a cluster that is reached from another's login node"),
    flag('--root <folder>', 'where runs are kept, on a file system that the nodes share; the default is ~/.sortie'),
    flag('--force', 'replace a cluster that has this name'),
    flag('--no-check', 'save it without testing it'),
  ],
  async action(context) {
    const { args, flags, clusters, signal } = context;
    const [name = ''] = args;
    const { ssh, preset, slurmCluster, root } = flags;
    const connection = ssh || preset ? { ssh, preset } : await inferConnection(name);
    const settings = Object.entries({ ...connection, slurmCluster, root }).filter(([, value]) => value !== undefined);
    const config: ClusterConfig = Object.fromEntries(settings);
    const { path, clusters: known } = clusters.config;
    if (known[name] && !flags.force && !isDeepStrictEqual(known[name], config)) {
      throw new SortieError('conflict', `${path} has a cluster ${name} already, with other settings.`, {
        hint: 'Edit it there, or replace it with --force.',
      });
    }
    const spec = await resolveCluster(name, config);
    await saveCluster(name, config);
    note(`Saved ${name} in ${path}.`);

    const cluster = flags.check ? openCluster(spec, { interactive: canPrompt(), onNote: note }) : undefined;
    const checks = (await cluster?.check({ signal }).finally(() => cluster.close())) ?? [];
    if (flags.json) return printJson({ name, config, checks });
    for (const line of describeChecks(checks, errorColors)) printToStderr(line);

    const scratch = checks.find((check): check is ScratchCheck => 'root' in check);
    if (scratch && !root && canPrompt()) {
      const useScratch = await confirm(`Keep runs in ${scratch.root}?`, signal);
      if (useScratch) await saveCluster(name, { ...config, root: scratch.root });
    }
    const passed = checks.every(({ ok }) => ok);
    return note(passed ? suggestFirstRun(context, name) : `After you fix that, run: sortie cluster check ${name}`);
  },
} satisfies Command<Flags>;

async function inferConnection(name: string): Promise<ClusterConfig> {
  const preset = Object.hasOwn(PRESETS, name) ? name : undefined;
  const ssh = (await isSshAlias(name)) ? name : undefined;
  if (preset) note(`Using the preset ${preset}.`);
  if (ssh || preset || hasSlurm()) return { ssh, preset };
  throw usageError(
    `${name} is neither an alias in ~/.ssh/config nor a preset, and this machine has no Slurm.`,
    `Say how to reach its login node: sortie cluster add ${name} --ssh user@host`,
  );
}

/** `ssh -G` prints the settings for a host without connecting. For an alias, the host name differs from the name. */
async function isSshAlias(name: string): Promise<boolean> {
  const { stdout } = await promisify(execFile)('ssh', ['-G', '--', name]).catch(() => ({ stdout: '' }));
  const host = /^hostname (.*)$/m.exec(stdout)?.[1];
  return host !== undefined && host !== name.toLowerCase();
}

function suggestFirstRun({ clusters: { config } }: Context, name: string): string {
  const isOnlyCluster = Object.keys(config.clusters).every((each) => each === name);
  const isDefault = config.default ? config.default === name : isOnlyCluster;
  if (isDefault) return 'Try: sortie run -- hostname';
  const example = `Try: sortie run --on ${name} -- hostname`;
  return config.default ? example : `${example}\nTo leave out --on, set \`default\` in ${config.path}.`;
}
