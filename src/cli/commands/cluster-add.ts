import { execFile } from 'node:child_process';
import { isDeepStrictEqual, promisify } from 'node:util';
import type { ScratchCheck } from '../../client/check.js';
import { openCluster } from '../../client/cluster.js';
import { SortieError } from '../../errors.js';
import { resolveCluster } from '../../spec/config.js';
import { saveCluster } from '../../spec/config-edit.js';
import { hasSlurm } from '../../spec/local-slurm.js';
import { PRESETS } from '../../spec/presets.js';
import type { ClusterConfig } from '../../spec/types.js';
import { confirm } from '../ask.js';
import { type Command, type Context, flag } from '../command.js';
import { describeChecks } from '../show/checks.js';
import { canAsk, errorColors, note, printJson, say } from '../terminal.js';
import { usage } from '../values.js';

type Flags = { ssh?: string; preset?: string; root?: string; force?: boolean; check?: boolean };

export default {
  arguments: ['<new-name>'],
  details:
    'Without --ssh and --preset, it takes the alias of that name in ~/.ssh/config, the preset of that name, or Slurm ' +
    'on this machine. The cluster is saved even if it cannot be reached just now.',
  flags: [
    flag('--ssh <target>', 'an alias of ~/.ssh/config, or user@host[:port]'),
    flag('--preset <preset>', `${Object.keys(PRESETS).join(', ')}, or the path of a file`),
    flag('--root <folder>', 'where runs are kept, on a file system that the nodes share; the default is ~/.sortie'),
    flag('--force', 'replace the cluster of that name'),
    flag('--no-check', 'do not connect'),
  ],
  async action(context) {
    const { args, flags, clusters, signal } = context;
    const [name = ''] = args;
    const { ssh, preset, root } = flags;
    const stated = { ...(ssh || preset ? { ssh, preset } : await findWayTo(name)), root };
    const config: ClusterConfig = Object.fromEntries(Object.entries(stated).filter(([, value]) => value !== undefined));
    const { path, clusters: known } = clusters.config;
    if (known[name] && !flags.force && !isDeepStrictEqual(known[name], config)) {
      throw new SortieError('conflict', `${path} has a cluster ${name} already, with other settings.`, {
        hint: 'Edit it there, or replace it with --force.',
      });
    }
    const spec = await resolveCluster(name, config);
    await saveCluster(name, config);
    note(`Saved ${name} in ${path}.`);

    const cluster = flags.check ? openCluster(spec, { interactive: canAsk(), onNote: note }) : undefined;
    const checks = (await cluster?.check({ signal }).finally(() => cluster.close())) ?? [];
    if (!flags.json) for (const line of describeChecks(checks, errorColors)) say(line);
    const scratch = checks.find((check): check is ScratchCheck => 'root' in check);
    if (scratch && !root && !flags.json && canAsk() && (await confirm(`Keep runs in ${scratch.root}?`, signal))) {
      await saveCluster(name, { ...config, root: scratch.root });
    }
    if (flags.json) return printJson({ name, config, checks });
    return note(
      nextStep(
        context,
        name,
        checks.every(({ ok }) => ok),
      ),
    );
  },
} satisfies Command<Flags>;

async function findWayTo(name: string): Promise<ClusterConfig> {
  const preset = Object.hasOwn(PRESETS, name) ? name : undefined;
  const ssh = (await isSshAlias(name)) ? name : undefined;
  if (preset) note(`Using the preset ${preset}.`);
  if (ssh || preset || hasSlurm()) return { ssh, preset };
  throw usage(
    `${name} is no alias in ~/.ssh/config and no preset, and this machine has no Slurm.`,
    `Say how to reach its login node: sortie cluster add ${name} --ssh user@host`,
  );
}

/** `ssh -G` only reads the config. */
async function isSshAlias(name: string): Promise<boolean> {
  const { stdout } = await promisify(execFile)('ssh', ['-G', '--', name]).catch(() => ({ stdout: '' }));
  const host = /^hostname (.*)$/m.exec(stdout)?.[1];
  return host !== undefined && host !== name.toLowerCase();
}

function nextStep({ clusters: { config } }: Context, name: string, works: boolean): string {
  if (!works) return `When that is mended: sortie cluster check ${name}`;
  const others = Object.keys(config.clusters).filter((each) => each !== name);
  const isDefault = config.default ? config.default === name : others.length === 0;
  const choose = config.default || isDefault ? '' : `\nTo do without --on, set \`default\` in ${config.path}.`;
  return `Try: sortie run ${isDefault ? '' : `--on ${name} `}-- hostname${choose}`;
}
