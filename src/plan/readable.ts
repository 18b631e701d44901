import type { ClusterSpec } from '../spec/resolved.js';
import type { PlannedRun } from './plan-run.js';

/** A planned run as bash, for people to read. The cluster never runs this text: it gets the same things as data. */
export function readableScript({ draft, job, roles }: PlannedRun, cluster: ClusterSpec): string {
  const section = (title: string, lines: (string | undefined)[]) => {
    const text = lines.filter(Boolean).join('\n').trimEnd();
    return text ? [`# ${title}\n${text}`] : [];
  };
  const { setup, workdir } = job;
  const folder = workdir.kind === 'remote' ? workdir.path : workdir.kind === 'ship' ? workdir.start : '';
  const setupScope = setup?.inputs ? 'once per content of its inputs' : 'once';
  return `${[
    ...section('prolog', [cluster.prolog]),
    ...section('working folder', [folder && `cd ${quoteWord(folder)}`]),
    ...section(
      'links',
      Object.entries(draft.frozen.links).map(
        ([path, to]) => `ln -s ${quoteWord(to.replace(/^path:/, ''))} ${quoteWord(path)}`,
      ),
    ),
    ...section('environment', [
      ...Object.entries(job.env).map(([name, value]) => `export ${name}=${quoteWord(value)}`),
      ...job.secrets.map((name) => `export ${name} # secret`),
    ]),
    ...section(`setup, ${setupScope}, on ${setup?.on === 'login' ? 'the login node' : 'the first node'}`, [setup?.run]),
    ...section('activate', [job.activate]),
    ...section('batch script', [job.script?.text]),
    ...roles.flatMap(({ name, srun, command }) => {
      const title = `${name === 'main' ? (job.script ? 'arguments' : 'run') : name}${srun.length > 0 ? `, under srun ${srun.join(' ')}` : ''}`;
      return section(title, [command && ('text' in command ? command.text : command.words.map(quoteWord).join(' '))]);
    }),
  ].join('\n\n')}\n`;
}

const quoteWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
