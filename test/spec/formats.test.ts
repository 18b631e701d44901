import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { convertFile } from '../../src/spec/convert.js';
import { jobFromFlags } from '../../src/spec/flags.js';
import { readJob, readSecrets } from '../../src/spec/job.js';
import { folderWith, refusal, savedForms, specOf, specOfText } from './folder.js';

/** Reads a file, and checks on the way that its conversion is the same job. */
async function read(text, options = {}) {
  const { notes, cwd, ...spec } = await specOfText(text, options);
  const converted = await convertFile(options.file ?? 'job.yaml', { cwd });
  writeFileSync(join(cwd, 'converted.yaml'), converted.text);
  expect(await specOf({ file: 'converted.yaml', cwd, flags: options.flags, args: options.args })).toEqual(spec);
  return { ...spec, cwd, notes: notes.join('\n') };
}

describe('sbatch scripts', () => {
  const script = (lines, options = {}) => read(`#!/bin/bash\n${lines}\necho hi\n`, { file: 'train.sh', ...options });

  test('every spelling of a directive is read', async () => {
    const spec = await script(
      `#SBATCH -N2 -c 4 --job "my job" # a comment
#SBATCH --part=gpu --time 1-2 --mem=500#MB

  # still the header
#SBATCH -HO --gres=gpu:a100:2 --comment='a \\'b\\' #c' --tasks-per-node=3 --nice --exclusive
#SBATCH --mail-type=END --mail-type FAIL --export=ALL,A=1 --container-image x -C "a|b"
#SBATCH -a 1,5-9:2%2 -o logs/%A_%a.out -e err --open-mode=append`,
      { args: ['a b'] },
    );
    expect(spec).toMatchObject({
      name: 'my job',
      nodes: 2,
      cpus: 4,
      partition: 'gpu',
      timeSeconds: 93_600,
      memoryMb: 500,
    });
    expect(spec).toMatchObject({ gpus: [{ type: 'a100', count: 2 }], exclusive: true, features: ['a|b'], parallel: 2 });
    expect(spec.script).toMatchObject({
      args: ['a b'],
      array: { indices: [1, 5, 7, 9] },
      stdout: 'logs/%A_%a.out',
      stderr: 'err',
      append: true,
    });
    expect(spec.sbatch).toEqual({
      hold: true,
      overcommit: true,
      comment: "a 'b' #c",
      'ntasks-per-node': '3',
      nice: true,
      'mail-type': 'END,FAIL',
      export: 'ALL,A=1',
      'container-image': 'x',
    });
    expect(spec.notes).toBe('Reading train.sh as an sbatch script.');
  });

  test('flags beat directives in any spelling', async () => {
    const flags = jobFromFlags({ nodes: '1', memory: '1G', gpus: '1', cpus: '2', time: '5m', sbatch: ['n=3'] });
    const spec = await script('#SBATCH -N 2-4 --mem-per-c=1G --gres=gpu:2,tmp:5 --cpus-per-gpu=2 -t9 --ntasks 8', {
      flags,
    });
    expect(spec).toMatchObject({
      name: 'train',
      nodes: 1,
      memoryMb: 1024,
      gpus: [{ count: 1 }],
      cpus: 2,
      timeSeconds: 300,
    });
    expect(spec.sbatch).toEqual({ gres: 'tmp:5', ntasks: '3' });
  });

  test('hetjob starts a component', async () => {
    const spec = await script('#SBATCH -N1\n#SBATCH hetjob\n#SBATCH -N2 --gres gpu:1');
    expect(spec).toMatchObject({ nodes: 1, script: { components: [{ nodes: '2', gres: 'gpu:1' }] } });
  });

  test('line ends and encodings are normalized', async () => {
    const text = '#!/bin/sh\n#SBATCH -J a\necho é\n';
    for (const form of savedForms(text))
      expect(await read(form, { file: 'job' })).toMatchObject({ name: 'a', script: { text } });
  });

  test('what Slurm ignores in silence gets a note', async () => {
    const spec = await script(' #SBATCH -N2\n#SBTACH -N2\n#SBATCH -J $NAME\n##SBATCH -N2\ncd .\n#SBATCH -N2');
    expect(spec).toMatchObject({ nodes: undefined, name: '$NAME' });
    for (const note of [/:2: .*indented/, /:3: .*exactly #SBATCH/, /:4: .*\$NAME/, /:7: .*after the first command/])
      expect(spec.notes).toMatch(note);
    expect(spec.notes).not.toContain(':5:');
  });

  test.each([
    ['--node=2', /short for several/],
    ['--partiton=a', /Did you mean partition/],
    ['-J "a', /not closed/],
    ['-J a b', /"b" is not an option/],
    ['--time', /needs a value/],
    ['--time=soon', /not a duration/],
    ['-a 5-1', /array indices/],
    ['-a 0-999999', /^too_large/],
    ['--wrap=x', /cannot honour --wrap/],
  ])('refuses %s', async (words, expected) => {
    const shown = await refusal(script(`#SBATCH ${words}`));
    expect(shown).toMatch(expected);
    expect(shown).toContain('train.sh:2: ');
  });
});

describe('SkyPilot tasks', () => {
  test('resources, variables and mounts carry over, with one note for what is skipped', async () => {
    const spec = await read(
      `name: tune
num_nodes: 2
workdir: .
resources:
  infra: slurm/lab/gpu
  accelerators: H100:8
  cpus: 4+
  memory: 32+
  use_spot: true
  disk_size: 100
  job_recovery: {max_restarts_on_errors: 2, recover_on_exit_codes: 33}
config: {slurm: {sbatch_options: {time: 1:30:00, mail_type: END, requeue: true}}}
envs: {SIZE: 1.10, TOKEN: null}
file_mounts:
  ~/.netrc: netrc
  ~/sky_workdir/v\${SIZE}: netrc
  /data: netrc
run: cat /data /database
`,
      { files: { netrc: '' } },
    );
    expect(spec).toMatchObject({
      name: 'tune',
      clusters: ['lab'],
      partition: 'gpu',
      nodes: 2,
      cpus: 4,
      memoryMb: 32_768,
      timeSeconds: 5400,
    });
    expect(spec).toMatchObject({
      env: { SIZE: '1.10' },
      secrets: ['TOKEN'],
      sbatch: { 'mail-type': 'END', requeue: true },
    });
    expect(spec.retry).toMatchObject({ attempts: 3, on: ['preempted', 'node_failed', 'failed', 33] });
    expect(Object.keys(spec.files)).toEqual(['.mounts/home/.netrc', 'v1.10', '.mounts/data']);
    expect(spec.run.text).toBe('set +e\ncat ${SORTIE_PROJECT}/.mounts/data /database');
    expect(spec.notes).toMatch(/as a SkyPilot task[\s\S]*mean nothing on Slurm: use_spot, disk_size\.$/);
  });

  test.each([
    ['accelerators: A100', ['A100:1']],
    ['accelerators: {A100: 8}', ['A100:8']],
    ['accelerators: {A100:1, V100:2, L4}', ['A100:1', 'V100:2', 'L4:1']],
    ['accelerators: [A100:1, V100]', ['A100:1', 'V100:1']],
    ['any_of: [{accelerators: A100:2}, {accelerators: {L4: 1}, cloud: aws}]', ['A100:2', 'L4:1']],
    ['{accelerators: L4, ordered: [{region: a}, {accelerators: T4}]}', ['L4:1', 'T4:1']],
  ])('reads %s', async (resources, expected) => {
    const { gpus, workdir } = await read(`resources:\n  ${resources}\nrun: x`);
    expect(gpus.map(({ type, count }) => `${type}:${count}`)).toEqual(expected);
    expect(workdir).toEqual({ kind: 'none' });
  });

  test('documents are a pipeline', async () => {
    const spec = await read(
      'name: both\n---\nname: a b\nrun: x\n---\nresources: {image_id: docker:python:3}\nrun: y\n',
    );
    expect(spec).toMatchObject({
      name: 'both',
      jobs: [{ name: 'a-b' }, { name: 'task-2', after: [{ ref: 'a-b' }], image: { reference: 'docker://python:3' } }],
    });
  });

  test("a file that both could read is sortie's, unless told", async () => {
    expect((await specOfText('workdir: .\nrun: x')).run.text).toBe('x');
    expect((await specOfText('workdir: .\nrun: x', { format: 'skypilot' })).run.text).toBe('set +e\nx');
  });

  test("a secret's value in the file stays out of the job and its conversion", async () => {
    const { cwd, ...spec } = await read('secrets: {SORTIE_TEST_KEY: hush}\nrun: x');
    expect(JSON.stringify([spec, await convertFile('job.yaml', { cwd })])).not.toContain('hush');
    expect(readSecrets(spec.secrets, await readJob({ file: 'job.yaml', cwd }))).toEqual({ SORTIE_TEST_KEY: 'hush' });
  });

  test.each([
    ['file_mounts: {/b: s3://bucket}', /bucket.*links/, '/b: s3://bucket'],
    ['file_mounts: {/b: {name: x, mode: MOUNT}}', /bucket/, 'mode: MOUNT'],
    ['file_mounts: {/unnamed: job.yaml}', /cannot create \/unnamed/, '/unnamed'],
    ['file_mounts: {/quoted: job.yaml}', /cannot create \/quoted/, '/quoted'],
    ['service: {replicas: 2}', /sortie forward/, 'replicas: 2'],
    ['resources: {accelerators: "L4:0.5"}', /whole number/, 'L4:0.5'],
  ])('refuses %s, and convert keeps it as a comment', async (line, expected, kept) => {
    const cwd = folderWith({ 'job.yaml': `num_nodes: 2\n${line}\nrun: cat '/quoted'` });
    expect(await refusal(readJob({ file: 'job.yaml', cwd }))).toMatch(expected);
    const { text, problems } = await convertFile('job.yaml', { cwd });
    expect(problems).toEqual([expect.stringMatching(/^job.yaml:2:/)]);
    expect(text).toMatch(new RegExp(`^nodes: 2$[\\s\\S]*^# .*${kept}`, 'm'));
  });

  test('an unknown key is an error', async () => {
    expect(await refusal(specOfText('resources:\n  acelerators: A100\nrun: x'))).toMatch(
      /:2:3: .*Did you mean accelerators/,
    );
  });
});

describe('Oumi jobs', () => {
  const job = (cloud) => `name: sft
user: me
num_nodes: 2
working_dir: .
resources: {cloud: ${cloud}, accelerators: ":8"}
envs: {FAST: true, CACHE: $SCRATCH/c}
setup: |
  #SBATCH --ntasks-per-node=1 -N 4
  #SBATCH --time=2:00:00
  cd src
run: srun train
`;

  test('on Slurm they are one script', async () => {
    const spec = await read(job('slurm'));
    expect(spec).toMatchObject({
      name: 'sft',
      nodes: 2,
      gpus: [{ count: 8 }],
      timeSeconds: 7200,
      sbatch: { 'ntasks-per-node': '1' },
    });
    expect(spec.env).toEqual({ FAST: 'true' });
    expect(spec.script.text).toMatch(/^#!\/bin\/bash\nexport CACHE="\$SCRATCH\/c"\n[\s\S]*cd src\nsrun train\n$/);
    expect(spec.notes).toContain('as an Oumi job');
    expect(await refusal(specOfText(job('slurm').replace('2:00:00', 'x')))).toContain('job.yaml:9: ');
  });

  test('for a cloud they are a SkyPilot task', async () => {
    const spec = await read(job('gcp'));
    expect(spec).toMatchObject({
      run: { text: 'set +e\nsrun train\n'.trimEnd() },
      workdir: { root: spec.cwd },
      script: undefined,
    });
  });
});

describe("other tools' newer keys", () => {
  const oumi = (cloud, resources) => specOfText(`run: "true"\nresources: {cloud: ${cloud}, ${resources}}`);

  test("Oumi's image_id_map gives the container of the job's region, or the only one", async () => {
    const reference = async (resources) => (await oumi('aws', resources)).image;
    const python = { kind: 'registry', reference: 'docker://python:3' };
    expect(await reference('image_id_map: {a: "docker:python:3", b: "docker:python:3"}')).toEqual(python);
    expect(await reference('region: b, image_id_map: {a: "docker:x", b: "docker:python:3"}')).toEqual(python);
    expect(await reference('image_id: "docker:python:3", image_id_map: {a: "docker:x"}')).toEqual(python);
    const differing = oumi('aws', 'image_id_map: {a: "docker:x", b: "docker:y"}');
    expect(await refusal(differing)).toMatch(/job.yaml:2:.*different containers/);
  });

  test.each(['aws', 'slurm'])(
    "on %s, Oumi's config_overrides count for Slurm, and the rest is named",
    async (cloud) => {
      const overrides = '{slurm: {sbatch_options: {time: "2:00:00"}}, kubernetes: {pod_config: {}}}';
      const spec = await oumi(cloud, `image_id_map: {a: ami-1}, config_overrides: ${overrides}`);
      expect([spec.timeSeconds, spec.image]).toEqual([7200, undefined]);
      expect(spec.notes.join()).toContain('config_overrides.kubernetes');
      expect(spec.notes.join()).toContain('image_id_map');
    },
  );

  test("SkyPilot's managed secrets are secrets, but cannot be files", async () => {
    const spec = await specOfText(
      'run: "true"\nsecrets: {"secrets:A": null}\nmanaged_secrets: [B, workspace.C, {D: {}}]',
    );
    expect(spec.secrets).toEqual(['A', 'B', 'C', 'D']);
    expect(spec.notes.join()).toContain('your environment');
    const asFile = specOfText('run: "true"\nmanaged_secrets: [{KEY: {mount_path: ~/.ssh/id}}]');
    expect(await refusal(asFile)).toMatch(/job.yaml:2:.*cannot mount a secret/);
  });

  test('the options of Slurm 26.05 are read, and older abbreviations keep their meaning', async () => {
    const script = (line) => specOfText(`#!/bin/bash\n#SBATCH ${line}\n`, { file: 'job.sh' });
    const spec = await script('--container-type enroot --mem-update 10@5 --resources r:1 --requeue=expedite --res a');
    const expected = { 'container-type': 'enroot', 'mem-update': '10@5', resources: 'r:1', requeue: 'expedite' };
    expect(spec.sbatch).toEqual({ ...expected, reservation: 'a' });
    expect((await script('--requeue --hold')).sbatch).toEqual({ requeue: true, hold: true });
    expect(await refusal(script('--external'))).toMatch(/cannot honour --external/);
  });
});
