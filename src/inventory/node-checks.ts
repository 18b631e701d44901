// Turns what node-probe.sh printed into checks. Only what stops sortie, or what the config asks for, can fail.
import { runtimeNames } from '../protocol/runtimes.js';
import { countPhrase, listPhrase, plainText } from '../slurm/phrases.js';
import type { ClusterSpec } from '../spec/resolved.js';
import { formatBytes } from '../spec/units.js';
import type { Check } from './types.js';
import { failed, passed } from './verdicts.js';

/** The value that the probe printed for a name. It is empty if there was none. */
type Found = (name: string) => string;

export function nodeChecks(output: string, cluster: ClusterSpec, url: string): Check[] {
  // With several ranks, each line has a prefix, and the first rank to answer speaks for all.
  const found: Found = (name) => plainText(new RegExp(`(?:^| )found ${name} (.*)$`, 'm').exec(output)?.[1] ?? '');
  return [
    passed('shared root', `${found('host')} reads and writes the root (${found('file_system')}).`),
    passed('bash', `Jobs get bash ${found('bash')}.`),
    cgroupCheck(found),
    gpuCheck(found),
    containerCheck(found, cluster),
    internetCheck(found, cluster, url),
  ];
}

function cgroupCheck(found: Found): Check {
  const version = found('cgroup');
  if (!version) return passed('cgroups', 'The job has no cgroup of its own, so the kernel does not limit its memory.');
  const limit = Number(found('memory_limit'));
  const memory = limit ? `a memory limit of ${formatBytes(limit)}` : 'no memory limit';
  return passed('cgroups', `The job has its own cgroup (v${version}), with ${memory}.`);
}

function gpuCheck(found: Found): Check {
  const given = found('gpus_given').replace('NoDevFiles', '').split(',').filter(Boolean).length;
  const asked = Number(found('gpus_asked'));
  if (!asked) return passed('gpus', "The job asked for none. To test one, put `gpus: 1` in the cluster's defaults.");
  const tell = "Tell the site's administrators.";
  if (found('gpu_error')) return failed('gpus', `nvidia-smi fails on ${found('host')}: ${found('gpu_error')}`, tell);
  const models = found('gpu_models').split(/, ?/).filter(Boolean);
  if (!given && models.length === 0) {
    return failed('gpus', `The job asked for ${countPhrase(asked, 'GPU')}, and sees none.`, tell);
  }
  const named = models.length > 0 ? `: ${listPhrase(models)}` : '';
  return passed('gpus', `The job sees ${countPhrase(given || models.length, 'GPU')}${named}.`);
}

function containerCheck(found: Found, { container: { runtime } }: ClusterSpec): Check {
  const present = found('runtimes').split(' ').filter(Boolean);
  const hint = `For jobs with an image, load one in the cluster's prolog, such as \`module load ${runtime ?? runtimeNames[0]}\`.`;
  if (runtime && !present.includes(runtime)) {
    return failed('containers', `The config names ${runtime}, which is not on the node's PATH.`, hint);
  }
  if (present.length === 0) return passed('containers', "No container runtime is on the node's PATH.", hint);
  return passed('containers', `The node has ${listPhrase(present)}.`);
}

function internetCheck(found: Found, { proxy }: ClusterSpec, url: string): Check {
  const target = `${new URL(url).host}${proxy ? ' through the proxy' : ''}`;
  if (found('internet') === 'untested') return passed('internet', 'Not tested: the node has neither curl nor wget.');
  if (found('internet') === 'yes') return passed('internet', `The node reaches ${target}.`);
  const hint = proxy
    ? "Check the cluster's `proxy`. A site's proxy may allow only some servers: name one in SORTIE_CHECK_URL."
    : "Install packages with `setup.on: login`, or set the cluster's `proxy` to `login` or to the site's proxy.";
  return passed('internet', `The node does not reach ${target}: ${found('internet_error')}`, hint);
}
