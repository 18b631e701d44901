import { SortieError } from '../errors.js';
import { jobShape } from './job-shape.js';
import { quoted, Spot } from './origin.js';
import type { Job } from './types.js';

export interface JobFlag {
  /** In commander's syntax. */
  flags: string;
  description: string;
  /** `jobFromFlags` takes a list of its values. */
  repeatable?: boolean;
  /** Another spelling, left out of help. */
  hidden?: boolean;
}

const once = (flags: string, description: string): JobFlag => ({ flags, description });
const many = (flags: string, description: string): JobFlag => ({ flags, description, repeatable: true });
const alias = (flags: string, of: string): JobFlag => ({ flags, description: `the same as ${of}`, hidden: true });

export const JOB_FLAGS: readonly JobFlag[] = [
  once('-J, --name <name>', "the run's name"),
  once('-N, --nodes <count>', 'number of nodes'),
  once('--ranks <count>', 'copies of the command per node, or "gpus" for one per GPU'),
  once('-c, --cpus <count>', 'CPUs per rank, or "share"'),
  once('--memory <size>', 'memory per node, such as 32G, or "share"'),
  once('--mem <size>', 'like --memory, but a bare number is megabytes'),
  once('--gpus <gpus>', 'GPUs per node: 2, a100, a100:2, or alternatives with commas between'),
  once('-t, --time <limit>', "time limit: 90m, 1h30m, 2d, or one of Slurm's forms"),
  once('-p, --partition <name>', 'Slurm partition'),
  once('-A, --account <name>', 'Slurm account'),
  once('-q, --qos <name>', 'Slurm quality of service'),
  many('--features <names>', 'features that the nodes must have'),
  once('--exclusive', 'share the nodes with no other job'),
  once('--mpi <type>', "srun's --mpi, such as pmix"),
  once('--once', 'run the command once, on the first node'),
  once('--start-timeout <duration>', 'cancel if not started and ready by then'),
  many('--sbatch <option[=value]>', 'any other sbatch option'),
  once('--workdir <path>', 'the folder to ship, "false" for none, or remote:PATH to run there'),
  many('--file <path=local>', 'ship one more file or folder'),
  many('--link <path=target>', 'link to a path on the cluster, or to run:REF/PATH'),
  many('-e, --env <name=value>', 'set an environment variable'),
  many('--secret <name>', 'pass a variable of this shell or of --dotenv as a secret'),
  once('--image <image>', 'run in a container: a reference, a .sif, an archive or a Dockerfile'),
  many('--mount <inside=outside>', 'mount a path of the cluster in the container'),
  once('--setup <bash>', 'run once before the job'),
  once('--activate <bash>', 'source before every rank'),
  once('--experiment <label>', 'label the run'),
  once('--key <key>', 'submitting this key again returns the same run'),
  many('--sweep <name=v1,v2>', 'one axis of a grid of tasks'),
  once('--sweep-file <file>', 'a CSV, TSV or JSONL table with a row for each task'),
  once('--parallel <count>', 'tasks that may run at once'),
  many('--after <ref[:on]>', 'wait for a run; on is success (default), failure, end or each'),
  once('--retry <attempts>', 'attempts in all'),
  many('--retry-on <causes>', 'preempted, node_failed, timeout, out_of_memory, failed, or exit codes'),
  alias('--job-name <name>', '--name'),
  alias('--cpus-per-task <count>', '--cpus'),
  alias('--ntasks-per-node <count>', '--ranks'),
  alias('--gpus-per-node <gpus>', '--gpus'),
  alias('--gres <gpu:count>', '--gpus'),
  alias('-C, --constraint <names>', '--features'),
  { ...alias('--files <path=local>', '--file'), repeatable: true },
  { ...alias('--links <path=target>', '--link'), repeatable: true },
  { ...alias('--secrets <names>', '--secret'), repeatable: true },
  { ...alias('--mounts <inside=outside>', '--mount'), repeatable: true },
];

const KEY_OF_FLAG: Record<string, keyof Job> = {
  mem: 'memory',
  file: 'files',
  link: 'links',
  secret: 'secrets',
  mount: 'mounts',
  sweepFile: 'sweep',
  retryOn: 'retry',
  jobName: 'name',
  cpusPerTask: 'cpus',
  ntasksPerNode: 'ranks',
  gpusPerNode: 'gpus',
  gres: 'gpus',
  constraint: 'features',
};

/** The job that commander's parsed options describe. Options that are no job flags are passed over. */
export function jobFromFlags(options: Record<string, unknown>): Job {
  const job: Record<string, unknown> = {};
  const flagOf: Record<string, string> = {};
  for (const { flags } of JOB_FLAGS) {
    const flag = /--[\w-]+/.exec(flags)?.[0] ?? '';
    const option = flag.slice(2).replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
    const values = [options[option] ?? []].flat().map(String);
    if (!values.length) continue;
    const key = KEY_OF_FLAG[option] ?? option;
    if (key in job && option !== 'retryOn')
      throw usage(`${flagOf[key]} and ${flag} both set ${key}.`, 'Keep one of them.');
    job[key] = option === 'retryOn' ? { attempts: job.retry, on: items(values) } : keyValue(key, flag, values);
    flagOf[key] = flag;
  }
  return jobShape.read(job, new Spot({ code: 'usage', place: ([key]) => flagOf[key ?? ''] ?? '' }));
}

function keyValue(key: string, flag: string, values: string[]): unknown {
  const last = values.at(-1) ?? '';
  const pairs = <T>(form: string, convert: (value: string) => T) =>
    Object.fromEntries(values.map((each) => split(each, flag, form)).map(([name, value]) => [name, convert(value)]));
  switch (key) {
    case 'memory':
      return flag === '--mem' && /^\d+$/.test(last) ? `${last}M` : last;
    case 'gpus':
      if (flag === '--gres' && !/^gpu(:[^,]+)?$/.test(last))
        throw usage('--gres takes only GPUs.', 'Use --sbatch gres=...');
      return last.includes(',') ? items([last]) : last.replace(/^gpu$/, '1');
    case 'features':
    case 'secrets':
      return items(values);
    case 'sbatch':
      return Object.fromEntries(values.map((each) => (each.includes('=') ? split(each, flag, '') : [each, true])));
    case 'workdir':
      return last.startsWith('remote:') ? { remote: last.slice('remote:'.length) } : last;
    case 'image':
      return /(^|[/.])(Docker|Container)file(\.\w+)?$/.test(last) ? { dockerfile: last } : last;
    case 'env':
      return pairs('NAME=VALUE', String);
    case 'files':
    case 'mounts':
      return pairs('PATH=SOURCE', String);
    case 'links':
      return pairs('PATH=TARGET', (target) => {
        const [, run, path] = /^run:([^/]+)(?:\/(.*))?$/.exec(target) ?? [];
        return run ? { run, path } : target;
      });
    case 'sweep': {
      if (flag === '--sweep-file') return last;
      const grid = pairs('NAME=V1,V2', (axis) => axis.split(','));
      if (Object.keys(grid).length < values.length)
        throw usage('--sweep names an axis twice.', 'Write NAME=V1,V2 once.');
      return grid;
    }
    case 'after':
      return items(values).map((each) => {
        const [, ref, on] = /^(.+):(success|failure|end|each)$/.exec(each) ?? [];
        return ref ? { ref, on } : each;
      });
    default:
      return last;
  }
}

function split(text: string, flag: string, form: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals > 0) return [text.slice(0, equals), text.slice(equals + 1)];
  const passOn = flag === '--env' && /^\w+$/.test(text);
  const hint = passOn
    ? `To pass on this shell's value: -e ${text}="$${text}", or --secret ${text}.`
    : `Write ${flag} ${form}.`;
  throw usage(`${flag}: Expected ${form || 'OPTION=VALUE'}, not ${quoted(text)}.`, hint);
}

const items = (values: string[]) => values.flatMap((each) => each.split(','));
const usage = (message: string, hint: string) => new SortieError('usage', message, { hint });
