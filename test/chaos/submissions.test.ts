// 200 submissions under random faults. What ran is known from a file that the jobs write, not from sortie.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startLoginNode } from '../faults/login-node.js';
import { startCluster, until } from '../support/cluster.js';

const SEED = Number(process.env.SORTIE_CHAOS_SEED ?? 1);
const SUBMISSIONS = 200;
const LINKS = 4;
const CLIENTS_PER_LINK = 3;

/** The first sbatch of a submission that drew a time-out reports one, and queues the job now, later or never. */
const SBATCH = `[[ $* =~ --job-name=(c[0-9]+) && $* != *--test-only* ]] && plan=$FIXTURE/timeout.\${BASH_REMATCH[1]} &&
  mv "$plan" "$plan.used" 2>/dev/null && read -r delay <"$plan.used" && {
    echo "$delay" >>"$FIXTURE/timeouts"
    case $delay in
      never) ;;
      0) "$REAL" "$@" ;;
      *) setsid -f bash -c 'sleep "$0"; "$@"' "$delay" "$REAL" "$@" ;;
    esac </dev/null >/dev/null 2>&1
    echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2
    exit 1
  }`;

const oneIn = (odds: number, value) =>
  fc.tuple(fc.nat(odds - 1), value).map(([draw, drawn]) => (draw === 0 ? drawn : undefined));
/** When its sbatch is called, or in hundredths of the time that an undisturbed submission is taking. */
const moment = fc.oneof(fc.constant('sbatch'), fc.integer({ min: 45, max: 115 }));
const submission = fc.record({
  exitCode: fc.constantFrom(0, 0, 1, 42),
  follows: fc.boolean(),
  killAt: oneIn(5, moment),
  cutAt: oneIn(5, moment),
  timeout: oneIn(4, fc.constantFrom('0', '0', '1', '3', '8', 'never')),
  restartMs: oneIn(20, fc.nat(3000)),
});

test('no run is lost, duplicated or misreported', { timeout: 600_000 }, async () => {
  const lab = await startCluster({ slurmConf: ['MessageTimeout=3'] });
  const logins = await Promise.all(Array.from({ length: LINKS }, () => startLoginNode(lab)));
  const drawn = fc.sample(fc.noBias(submission), { seed: SEED, numRuns: SUBMISSIONS });
  const plans = drawn.map((plan, at) => ({ ...plan, name: `c${at}`, login: undefined, ended: undefined, reports: [] }));
  const faults = { kills: 0, cuts: 0, restarts: 0 };
  let usualMs = 1500;
  let restarting = Promise.resolve();

  async function restartController(downMs: number) {
    await lab.stopController();
    await sleep(downMs);
    await lab.startController();
    faults.restarts++;
  }

  async function submit(login, plan) {
    const { name, exitCode, follows, killAt, cutAt, timeout, restartMs } = plan;
    login.write({
      [`${name}/sortie.yaml`]: `name: ${name}\nrun: bash job.sh`,
      [`${name}/job.sh`]: `echo ${name} >>${login.folder}/ran; echo ${name}; exit ${exitCode}`,
    });
    if (timeout) writeFileSync(join(login.folder, `timeout.${name}`), `${timeout}\n`);
    if (restartMs !== undefined) restarting = restarting.then(() => restartController(restartMs));
    const began = Date.now();
    const client = login.start(follows ? ['run'] : ['run', '-d'], { cwd: name });
    const isDue = (when) =>
      when === 'sbatch'
        ? login.calls('sbatch').some((call) => call.includes(`--job-name=${name} `))
        : Date.now() - began > (when * usualMs) / 100;
    const at = (when, kind: string, fault) => {
      const strike = () => {
        if (!isDue(when)) return;
        clearInterval(timer);
        faults[kind]++;
        fault();
      };
      const timer = when === undefined ? undefined : setInterval(strike, 20);
      return timer;
    };
    const timers = [at(killAt, 'kills', () => client.kill('SIGKILL')), at(cutAt, 'cuts', login.link.cut)];
    Object.assign(plan, { login, ended: await client.ended });
    for (const timer of timers) clearInterval(timer);
    if (!follows && !timeout && !plan.ended.signal)
      usualMs += (Math.min(Date.now() - began, 2 * usualMs) - usualMs) / 8;
  }

  async function look(login) {
    const runs = (await login.json(['ls', '--all'])).filter(({ kind }) => kind === 'job');
    for (const run of runs) plans.find(({ name }) => name === run.name).reports.push(run);
    return runs;
  }

  const waiting = [...plans];
  const work = async (login) => {
    for (let plan = waiting.shift(); plan; plan = waiting.shift()) {
      await submit(login, plan);
      if (waiting.length % 8 === 0) await look(login);
    }
  };
  for (const login of logins) login.wrap('sbatch', SBATCH);
  await Promise.all(logins.flatMap((login) => Array.from({ length: CLIENTS_PER_LINK }, () => work(login))));
  await restarting;
  // Late duplicates must have had their chance to run.
  const isQuiet = async () =>
    logins.every((login) => login.processes().length === 0) && (await lab.sh('squeue -h')).stdout === '';
  await until(isQuiet, 'the cluster to fall quiet');
  const finals = new Map();
  for (const login of logins) {
    await until(async () => (await look(login)).every(({ done }) => done), 'the runs to end', 30_000).catch(() => {});
    for (const run of await look(login)) finals.set(run.name, [...(finals.get(run.name) ?? []), run]);
  }

  const ran = logins.flatMap((login) => login.lines('ran'));
  const verdicts = { lost: [], duplicated: [], misreported: [] };
  for (const { name, exitCode, follows, ended, reports } of plans) {
    const [times, listed] = [ran.filter((each) => each === name).length, finals.get(name) ?? []];
    const isTrue = (run) => run.state === (exitCode ? 'failed' : 'completed') && run.exitCode === exitCode;
    const isHonest = (run) => (run.done ? isTrue(run) : /^(pending|running)$/.test(run.state));
    const toldRight = follows
      ? ended.code === exitCode && ended.stdout === `${name}\n`
      : ended.code === 0 && ended.stdout === `${listed[0]?.id}\n`;
    const details = { name, times, listed, code: ended.code, stderr: ended.stderr };
    if (times > 1 || listed.length > 1) verdicts.duplicated.push(details);
    else if (times === 0 ? listed.length > 0 || !ended.signal : listed.length === 0) verdicts.lost.push(details);
    else if (!listed.every(isTrue) || !reports.every(isHonest) || !(ended.signal || toldRight))
      verdicts.misreported.push(details);
  }
  const timeouts = logins.flatMap((login) => login.lines('timeouts')).length;
  process.stdout.write(
    `Seed ${SEED}: ${SUBMISSIONS} submissions; ${faults.cuts} link cuts, ${faults.kills} client kills, ${timeouts} sbatch time-outs, ` +
      `${faults.restarts} controller restarts.\n${new Set(ran).size} ran; ${SUBMISSIONS - finals.size} left no run. ` +
      `${Object.entries(verdicts)
        .map(([kind, cases]) => `${kind} ${cases.length}`)
        .join(', ')}\n`,
  );
  expect(verdicts).toEqual({ lost: [], duplicated: [], misreported: [] });
  expect(Math.min(faults.cuts, faults.kills, faults.restarts, timeouts)).toBeGreaterThan(0);
});
