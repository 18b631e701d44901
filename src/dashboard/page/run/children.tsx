import type { RunStatus } from '../../../state/types.js';
import { Card } from '../components/card.js';
import { Clipped } from '../components/clipped.js';
import { usePages } from '../components/pages.js';
import { State } from '../components/state.js';
import { linkToRun } from '../data/address.js';
import { count } from '../format.js';

const ROWS_PER_PAGE = 200;

/** The jobs that the run has submitted with sbatch. Their names are known only while Slurm lists them. */
export function Children({ run: { cluster, childJobs }, listed }: { run: RunStatus; listed: RunStatus[] }) {
  const [shown, more] = usePages(childJobs ?? [], ROWS_PER_PAGE, 'job');
  if (!childJobs) return null;
  const names = new Map(listed.filter((job) => job.cluster === cluster).map(({ id, name }) => [id, name]));
  return (
    <Card title="Submitted jobs" tools={count(childJobs.length, 'job')}>
      <div class="table">
        <table>
          <thead>
            <tr>
              {['Slurm id', 'State', 'Name', 'Exit code'].map((name) => (
                <th key={name}>{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ slurmId, state, exitCode }) => (
              <tr key={slurmId}>
                <td>
                  <a href={linkToRun({ cluster, id: slurmId })}>{slurmId}</a>
                </td>
                <td>
                  <State state={state} />
                </td>
                <td>
                  <Clipped text={names.get(slurmId) ?? ''} />
                </td>
                <td>{exitCode}</td>
              </tr>
            ))}
          </tbody>
        </table>
        {more}
      </div>
    </Card>
  );
}
