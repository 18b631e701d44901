// The variables that sortie gives to a user's program, seen in real jobs.
import { sharedCluster } from '../../support/cluster.js';
import { newUser } from '../../support/user.js';
import { cliOf } from '../releases.js';

/** One line for each process, so that the prefixes of ranks do no harm. */
const PRINT =
  'echo "variables:" $(env | grep -E "^(SORTIE_|SKYPILOT_|OUMI_|MASTER_|(LOCAL_)?(RANK|WORLD_SIZE)=|lr=)" | tr -d " ")';

/** These have the same value in every run, so the value is a fact too. */
const FIXED = /RANK$|WORLD_SIZE$|NUM_NODES$|GPUS_PER_NODE$|^SORTIE_(ATTEMPT|TASK|GROUP|BIND|RUN_CLUSTER)$|^lr$/;

const JOBS = {
  job: { gpus: 1, setup: 'true', run: PRINT },
  ranks: { nodes: 2, ranks: 2, run: PRINT },
  sweep: { sweep: { lr: ['0.1'] }, run: PRINT },
  setup: { setup: PRINT, run: 'true' },
  groups: {
    groups: { 'web-server': { port: 'auto', run: `${PRINT}; exec python3 -m http.server $SORTIE_PORT 2>&-` } },
    run: PRINT,
  },
  skypilot: { resources: { cpus: 1 }, num_nodes: 1, envs: {}, setup: PRINT, run: PRINT },
};

export async function observeJobVariables(build: string) {
  const user = await newUser(await sharedCluster(), { cli: cliOf(build) });
  for (const [name, job] of Object.entries(JOBS)) user.write({ [`${name}.yaml`]: JSON.stringify(job) });

  const see = async (label: string, args: string[]) => {
    const { code, stdout, stderr } = await user.sortie(args);
    if (code !== 0) throw new Error(`sortie ${args.join(' ')} exited ${code}:\n${stdout}${stderr}`);
    return variablesIn(label, stdout);
  };
  const inAllocation = async () => {
    await see('up', ['up', 'dev', '--time', '10m']);
    const ofExec = await see('exec', ['exec', 'dev', '--', 'bash', '-c', PRINT]);
    return [...ofExec, ...(await see('run --in', ['run', '--in', 'dev', '--', 'bash', '-c', PRINT]))];
  };
  const ofJobs = Object.keys(JOBS).map((name) => see(name, ['run', `${name}.yaml`]));
  return (await Promise.all([inAllocation(), ...ofJobs])).flat();
}

function variablesIn(label: string, log: string) {
  const assignments = [...log.matchAll(/variables: (.*)/g)].flatMap(([, line]) => line.split(' '));
  return assignments.map((assignment) => {
    const [name] = assignment.split('=');
    return `${label}: ${FIXED.test(name) ? assignment : name}`;
  });
}
