import type { CommandSpec } from '../spec/keys/command.js';
import type { ClusterSpec, JobSpec } from '../spec/resolved.js';
import { fillWords } from '../spec/sweep/placeholders.js';
import { quoteWord } from './command-text.js';
import type { PlannedRun } from './plan-run.js';
import type { Role } from './roles.js';

/** A planned run as bash, for people to read. The cluster never runs this text: it gets the same things as data. */
export function readableScript({ input, job, roles }: PlannedRun, cluster: ClusterSpec): string {
  const folder = startFolder(job);
  const links = Object.entries(input.frozen.links).map(
    ([path, target]) => `ln -s ${quoteWord(target.replace(/^path:/, ''))} ${quoteWord(path)}`,
  );
  const variables = Object.entries(job.env).map(([name, value]) => `export ${name}=${quoteWord(value)}`);
  const secrets = job.secrets.map((name) => `export ${name} # secret`);
  const shell = job.here ? ['# all that this shell exports, which is secret'] : [];
  const sections = [
    section('prolog', cluster.prolog),
    section('working folder', folder && `cd ${quoteWord(folder)}`),
    section('links', links.join('\n')),
    section('environment', [...shell, ...variables, ...secrets].join('\n')),
    section(setupTitle(job), job.setup?.run),
    section('activate', job.activate),
    section('batch script', job.script?.text),
    ...roles.map((role) => section(roleTitle(role, job), role.command && commandText(role.command))),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

/** What the task with these values runs. Bash text is the same for all tasks, and reads them from variables. */
export function readableCommand({ job, roles }: PlannedRun, names: string[], values: string[]): string {
  const lines = roles.flatMap(({ name, command }) => {
    if (!command) return [];
    const filled = 'words' in command ? { words: fillWords(command.words, names, values) } : command;
    const text = [job.script && 'SCRIPT', commandText(filled).trimEnd()].filter(Boolean).join(' ');
    return name === 'main' ? text : `${name}: ${text}`;
  });
  return lines.join('\n');
}

/** Empty if there is nothing to show. */
function section(title: string, text = ''): string {
  return text.trimEnd() && `# ${title}\n${text.trimEnd()}`;
}

function startFolder({ workdir }: JobSpec): string {
  if (workdir.kind === 'remote') return workdir.start ? `${workdir.path}/${workdir.start}` : workdir.path;
  return workdir.kind === 'ship' ? workdir.start : '';
}

function setupTitle({ setup }: JobSpec): string {
  const when = setup?.inputs ? 'once and again when an input changes' : 'once';
  return `setup, ${when}, on ${setup?.on === 'login' ? 'the login node' : 'the first node'}`;
}

function roleTitle({ name, srun }: Role, job: JobSpec): string {
  const mainTitle = job.script ? 'arguments' : 'run';
  const title = name === 'main' ? mainTitle : name;
  return srun.length > 0 ? `${title}, under srun ${srun.join(' ')}` : title;
}

function commandText(command: CommandSpec): string {
  return 'text' in command ? command.text : command.words.map(quoteWord).join(' ');
}
