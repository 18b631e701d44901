import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { startCluster } from '../support/cluster.js';
import { startProcess } from '../support/process.js';
import { repository } from '../support/repository.js';
import { newUser, until } from '../support/user.js';

const lab = await startCluster();
const worker = { run: 'node worker.js', port: 'auto' };

/** Tells each caller who it is, with its process id. Given HOST:PORT, it passes on what it hears there. */
const workerProgram = `const net = require('net');
  const { SORTIE_GROUP, SORTIE_RANK, SORTIE_PORT, SORTIE_BIND } = process.env;
  net.createServer({ allowHalfOpen: true }, (caller) => caller.once('data', (line) => {
    const [host, port] = String(line).split(':');
    if (port) net.connect(port, host).pipe(caller);
    else caller.end([SORTIE_GROUP, SORTIE_RANK, process.pid].join(' '));
  })).listen(SORTIE_PORT, SORTIE_BIND);`;

const ask = (socket, question = 'who') => text(socket.end(question));

async function userWith(job) {
  const user = await newUser(lab);
  user.write({ 'worker.js': workerProgram, 'sortie.yaml': JSON.stringify(job) });
  return user;
}

/** A process that holds the nodes and a tunnel to each worker, and prints what it found. */
async function startController(user, idle) {
  const program = `import { connect } from ${JSON.stringify(`${repository}/dist/index.js`)};
    const dev = await (await connect()).up({ name: 'dev' }, { file: 'sortie.yaml', idle: '${idle}' });
    const { groups } = await dev.status();
    const tunnels = await Promise.all(Object.values(groups).flat().map((worker) => dev.forward(worker)));
    console.log(JSON.stringify({ id: dev.id, groups, ports: tunnels.map(({ port }) => port) }));`;
  const child = startProcess(process.execPath, ['--input-type=module', '-e', program], {
    cwd: user.project,
    env: user.env,
  });
  try {
    await until(() => child.stdout || child.child.exitCode !== null, 'the controller');
    expect(child.stdout, child.stderr).not.toBe('');
    const { ports, ...found } = JSON.parse(child.stdout);
    return { ...found, answers: await Promise.all(ports.map((port) => ask(connect(port, '127.0.0.1')))) };
  } finally {
    child.kill('SIGKILL');
  }
}

async function expectNothingLeft({ id, nodes, groups }) {
  const ports = Object.values(groups).flat();
  for (const node of nodes) {
    const left = [
      `grep -lszx SORTIE_RUN_ID=${id} /proc/[0-9]*/environ`,
      // find would complain of a file that another test's job deletes meanwhile.
      `shopt -s dotglob; for file in /tmp/* /dev/shm/*; do echo "$file $(readlink "$file")"; done | grep -F ${id}`,
      ...ports.filter(({ host, port }) => port && host === node).map(({ port }) => `ss -Hltn sport = :${port}`),
    ];
    expect(await lab.sh(left.join('\n'), { node })).toMatchObject({ stdout: '', stderr: '' });
  }
}

describe.concurrent('a controller outside', () => {
  test('finds the same workers after a crash, and they can call it back', async () => {
    const user = await userWith({ groups: { a: { ...worker, ranks: 2 }, b: { ...worker, gpus: 1, memory: '1G' } } });
    const first = await startController(user, '10m');
    expect(first.answers.map((answer) => answer.replace(/ \d+$/, ''))).toEqual(['a 0', 'a 1', 'b 0']);
    expect(await startController(user, '10m')).toEqual(first);
    expect(await user.json(['up', 'dev'])).toMatchObject({ id: first.id, groups: first.groups });
    const [b] = first.groups.b;
    const printed = await user.sortie(['exec', 'dev', '--group', 'b', '--', 'printenv', 'SORTIE_GROUP_B']);
    expect(printed).toMatchObject({ code: 0, stdout: `${b.host}:${b.port}\n` });

    const dev = await (await user.connect()).get('dev');
    const home = createServer((socket) => socket.end('laptop')).listen(0, '127.0.0.1');
    await once(home, 'listening');
    const { host, port } = await dev.expose(home.address().port);
    expect(await ask(await dev.dial(b), `${host}:${port}`)).toBe('laptop');
    home.close();

    const ended = await dev.down();
    await expectNothingLeft({ ...ended, groups: { ...first.groups, exposed: [{ host: ended.nodes[0], port }] } });
    await expect(dev.dial(b)).rejects.toMatchObject({ code: 'ended', hint: expect.stringContaining('sortie up dev') });
  });

  test('that crashed leaves its workers until they have been idle, and then starts again', async () => {
    const user = await userWith({ groups: { a: worker } });
    const { id } = await startController(user, '8s');
    const [ended] = await user.json(['wait', id]);
    expect(ended).toMatchObject({ state: 'completed', reason: expect.stringMatching(/idle|unused/) });
    await expectNothingLeft(ended);
    expect((await startController(user, '10m')).id).not.toBe(id);
  });

  test('is told which worker ended the allocation', async () => {
    const user = await userWith({
      groups: { a: { nodes: 2, run: 'until [ -e $SORTIE_RANK ]; do sleep 0.1; done; exit 7' } },
    });
    const { id, nodes, directory } = await user.json(['up', 'dev']);
    user.write({ [`${directory}/1`]: '' });
    await user.sortie(['wait', id]);
    const { code, stderr } = await user.sortie(['exec', 'dev', '--group', 'a', '--', 'true']);
    expect([code, stderr]).toEqual([125, expect.stringContaining(`has ended. Rank 1 of a on ${nodes[1]} exited`)]);
  });
});

describe.concurrent('groups', () => {
  test('each get their own node, memory and CPUs, also when the first states none, or states more', async () => {
    const run = '[ $HOSTNAME = $(uname -n) ]; echo ${SLURM_MEM_PER_NODE:-default} ${SLURM_CPUS_PER_TASK:-default}';
    const [small, large, plain] = [{ run, memory: '1G' }, { run, memory: '2G', cpus: 2 }, { run }];
    const logs = [
      { plain, large },
      { large, small },
    ].map(async (groups) => {
      const user = await userWith({ groups });
      const { nodes } = await user.json(['run']);
      expect(new Set(nodes).size).toBe(2);
      return (await user.sortie(['logs'])).stdout.trim().split('\n').sort();
    });
    expect(await Promise.all(logs)).toEqual([
      ['[large.0] 2048 2', '[plain.0] default default'],
      ['[large.0] 2048 2', '[small.0] 1024 default'],
    ]);
  });

  test('that only hold nodes do not keep a run from ending', async () => {
    const user = await userWith({ groups: { spare: {}, a: { run: 'echo $SORTIE_GROUP_SPARE' } } });
    const { code, stdout } = await user.sortie(['run']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^\[a\.0\] [cg]pu0\d\n$/)]);
  });

  test('are killed if they ignore TERM, with their daemons, and leave no port', async () => {
    const stubborn = `setsid sleep 1000 & node -e 'process.on("SIGTERM", () => {}); require("./worker.js")'`;
    const user = await userWith({ run: 'true', groups: { a: { ...worker, nodes: 2, run: stubborn } } });
    const run = await user.json(['run']);
    expect(run.state).toBe('completed');
    await expectNothingLeft(run);
  });

  test('of two runs share a node, each with its share of it and its own ports', async () => {
    const group = { ...worker, gpus: 1, cpus: 'share', memory: 'share', features: ['nvlink'] };
    const user = await userWith({ groups: { a: group } });
    expect((await user.sortie(['run', '--dry-run'])).stdout).toMatch(/--cpus-per-task=4\b.*--mem=16000M/s);
    const [one, two] = await Promise.all(['one', 'two'].map((name) => user.json(['up', name])));
    expect([one.nodes, two.nodes]).toEqual([['gpu01'], ['gpu01']]);
    expect(one.groups.a[0].port).not.toBe(two.groups.a[0].port);
    expect((await lab.sh(`squeue -h -j ${one.slurmIds[0]} -o '%C %m'`)).stdout).toBe('4 16000M\n');
    await user.sortie(['down', 'one']);
    expect((await lab.sh(`printf who >/dev/tcp/gpu01/${two.groups.a[0].port}`)).code).toBe(0);
    await user.sortie(['down', 'two']);
  });

  test.for([
    [{ a: { ...worker, nodes: 0 } }, 'groups.a.nodes'],
    [{ controller: worker }, 'top-level run'],
    [{ a: worker, b: { port: 'auto' } }, 'The group b has a port, but nothing runs'],
    [{ a: { ...worker, port: 65_535, ranks: 2 } }, '65535 to 65536'],
  ])('%j exits 2 before submission', async ([groups, complaint]) => {
    const user = await userWith({ groups });
    for (const command of [['run'], ['up', 'dev']]) {
      expect(await user.sortie(command)).toMatchObject({ code: 2, stderr: expect.stringContaining(complaint) });
    }
    const runs = `${user.root}/lab/runs`;
    expect(existsSync(runs) ? readdirSync(runs) : []).toEqual([]);
  });
});
