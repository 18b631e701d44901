import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { plainText } from '../slurm/phrases.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { formatBytes } from '../spec/units.js';
import type { CallOptions } from '../state/options.js';
import type { Agent } from '../transport/agent.js';
import type { Check } from './types.js';
import { failed, passed } from './verdicts.js';

const OLDEST_SLURM = '21.08';
const LOW_SPACE_BYTES = 1024 ** 3;

/** Offers the site's scratch space as `root`. */
export interface ScratchCheck extends Check {
  root: string;
}

/** The result of one of the tests that the agent ran. */
interface Finding {
  ok: boolean;
  text: string;
}

/** Tests what sortie needs of a cluster. A check that passed may still have a hint. */
export async function checkCluster(agent: Agent, spec: ClusterSpec, { signal }: CallOptions = {}): Promise<Check[]> {
  const presetChecks = spec.presetNote ? [passed('preset', spec.presetNote)] : [];
  let output: string;
  try {
    output = await agent.call(operations.checkSite, { root: spec.root }, { signal });
  } catch (error) {
    if (!(error instanceof SortieError) || error.code === 'aborted' || error.code === 'closed') throw error;
    const hint = `See whether plain \`ssh ${spec.ssh?.host}\` works (VPN, key, user name), and correct the cluster's \`ssh\` in the config.`;
    const ssh = failed('ssh', error.message, spec.ssh && error.code === 'connection_failed' ? hint : error.hint);
    return [ssh, ...presetChecks];
  }
  const finding = (name: string): Finding => {
    const [, status, text = ''] = new RegExp(`^${name}\t(\\d+)\t(.*)$`, 'm').exec(output) ?? [];
    return { ok: status === '0', text };
  };
  const { user, host, home = '' } = agent.greeting ?? {};
  const missingTools = finding('tools').text;
  const toolsCheck = failed(
    'tools',
    `Missing on ${host}: ${missingTools}.`,
    'Put them on the PATH in your profile there.',
  );
  const slurm = slurmCheck(finding('version'), finding('controller'), spec.slurmCluster);
  return [
    passed('ssh', spec.ssh ? `Logged in as ${user} on ${host}.` : `Not needed: sortie runs on ${host} itself.`),
    ...(missingTools ? [toolsCheck] : []),
    slurm,
    ...(slurm.ok ? [accountingCheck(finding('accounting'))] : []),
    rootCheck(finding('root')),
    ...scratchCheck(finding('scratch'), finding('root'), home),
    ...presetChecks,
  ];
}

function slurmCheck(version: Finding, controller: Finding, slurmCluster: string | undefined): Check {
  if (/not found|No such file/.test(version.text)) {
    const hint = "Point the cluster's `ssh` at a login node, or put Slurm on the PATH in your profile there.";
    return failed('slurm', "Slurm's commands were not found, not even in a login shell.", hint);
  }
  const [number, release] = /(\d\d\.\d\d)\.\d+/.exec(version.text) ?? [];
  const slurm = number ? `Slurm ${number}` : 'Slurm';
  if (!controller.ok && slurmCluster) {
    const detail = `${slurm} cannot reach the cluster ${slurmCluster}: ${plainText(controller.text) || 'it timed out'}`;
    const hint = `Check \`slurmCluster\` in the config: \`sinfo --clusters ${slurmCluster}\` must work on the login node.`;
    return failed('slurm', detail, hint);
  }
  if (!controller.ok) {
    const detail = `The controller of ${slurm} does not answer: ${plainText(controller.text) || 'it timed out'}`;
    const hint = "Try again in a while; if `sinfo` keeps failing there, tell the site's administrators.";
    return failed('slurm', detail, hint);
  }
  if (release && Number(release) < Number(OLDEST_SLURM)) {
    const hint = "Ask the site's administrators for a newer one.";
    return failed('slurm', `${slurm} is older than ${OLDEST_SLURM}, the oldest that sortie knows.`, hint);
  }
  return passed('slurm', `${slurm} answers${slurmCluster ? ` for the cluster ${slurmCluster}` : ''}.`);
}

function accountingCheck({ ok, text }: Finding): Check {
  if (ok) return passed('accounting', 'Slurm remembers ended jobs.');
  const loss = 'Runs keep their own records; only ended jobs that were submitted without sortie cannot be listed.';
  if (/disabled|not found|No such file/i.test(text)) return passed('accounting', 'This site has none.', loss);
  const detail = `sacct fails: ${plainText(text) || 'it timed out'}`;
  return failed('accounting', detail, `Tell the site's administrators if it lasts. ${loss}`);
}

function rootCheck({ ok, text }: Finding): Check {
  const elsewhere =
    "Set the cluster's `root` in the config to a folder that you may write to and that the nodes share.";
  if (!ok) {
    const why = plainText(text.replace(/^.*failed to create \w+ via template /, ''));
    return failed('root', `It is not writable: ${why}`, elsewhere);
  }
  const [path = '', freeKb, fileSystem] = text.split('\t');
  const free = Number(freeKb) * 1024;
  const detail = `${path} is writable, with ${formatBytes(free)} free.`;
  if (path.startsWith('/tmp/') || fileSystem === 'tmpfs') {
    return passed('root', detail, `The nodes may not see it. ${elsewhere}`);
  }
  return passed('root', detail, free < LOW_SPACE_BYTES ? 'Free space with `sortie rm --older-than 30d`.' : null);
}

function scratchCheck(scratch: Finding, root: Finding, home: string): (Check | ScratchCheck)[] {
  // The first is how the config should name it, such as `$SCRATCH`.
  const [written, path] = scratch.text.split('\t');
  if (!scratch.ok) return [];
  const purged = 'Sites purge old files there, so pull what you want to keep.';
  if (root.text.startsWith(`${path}/`)) return [passed('scratch', `The root is in ${path}. ${purged}`)];
  const detail = `The site has scratch space at ${path}.`;
  if (root.ok && !root.text.startsWith(`${home}/`)) return [passed('scratch', detail)];
  const offered = `${written}/sortie`;
  const hint = `Checkpoints fill a home quota: consider \`root: ${offered}\` in the config. ${purged}`;
  return [{ ...passed('scratch', detail, hint), root: offered }];
}
