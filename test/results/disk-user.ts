import type { Lab } from '../support/cluster.js';
import { newUser } from '../support/user.js';

/** A user with a library client. `finish` submits a job and waits for its end. */
export async function diskUser(lab: Lab) {
  const user = await newUser(lab, { cluster: { defaults: { memory: '50M' } } });
  const cluster = await user.connect();
  const submit = (job) => cluster.submit(job, { cwd: user.project });
  const finish = async (job) => {
    const run = await submit(job);
    await run.wait();
    return run;
  };
  return { ...user, cluster, submit, finish, store: `${user.root}/lab` };
}

export const idsOf = (runs: { id: string }[]) => runs.map(({ id }) => id).sort();
