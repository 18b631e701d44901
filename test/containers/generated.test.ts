// What sortie hands to enroot and Podman. No package offers enroot, so no test runs the real program.
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pickRuntime } from '../../src/images/runtime.js';
import { newStore } from '../remote/store.js';
import { specOfText } from '../spec/folder.js';
import { debianProgram } from '../support/programs.js';

const ODD = ` a,b=c "d" 'e' & $HOME $(id) \`id\` \\ é\nsecond `;
const DIGEST = `sha256:${'a'.repeat(64)}`;

describe('enroot', () => {
  test.each([
    ['python:3.12', 'registry-1.docker.io#library/python:3.12'],
    ['pytorch/pytorch', 'registry-1.docker.io#pytorch/pytorch'],
    [`docker.io/library/python@${DIGEST}`, `registry-1.docker.io#library/python:${DIGEST}`],
    [`nvcr.io/nvidia/pytorch:24.01-py3@${DIGEST}`, `nvcr.io#nvidia/pytorch:${DIGEST}`],
    ['host:5000/a/b:1', 'host:5000#a/b:1'],
    ['localhost/a', 'localhost#a'],
  ])('is asked for %s as %s', async (reference, uri) => {
    const store = newStore();
    store.replay('enroot', {});
    await store.output(`enroot_convert enroot docker://${reference} out "$ROOT" '' '' ''`);
    expect(store.calls('enroot')).toEqual([`import --output out/image docker://${uri}`]);
  });

  test("a failed import fails, with enroot's words", async () => {
    const store = newStore();
    store.replay('enroot', { code: 1, stderr: '[ERROR] 404\n' });
    const result = await store.run(`enroot_convert enroot docker://a out "$ROOT" '' '' ''`);
    expect(result).toMatchObject({ code: 1, stdout: '[ERROR] 404\n' });
  });

  test.each([
    ['$(id)', '$(id)'],
    ['a "b" \\', '"a \\"b\\" \\\\"'],
  ])('gets the password %s in a file, on a line of its own', async (password, written) => {
    const store = newStore();
    store.replay('enroot', {});
    store.write({ password });
    await store.output(`enroot_convert enroot docker://host:5000/a out "$PWD" '' ada "$(<password)"`);
    const login = `login ada \npassword ${written}\n`;
    expect(store.read('.credentials')).toBe(`machine host ${login}default ${login}`);
    expect(store.calls('enroot')).toEqual(['import --output out/image docker://host:5000#a']);
  });

  test("starts the program with exact values: the job's over the image's, and those over the node's", async () => {
    const store = newStore();
    store.write({ odd: ODD, "it's here/file": '' });
    const output = await store.output(`export BOTH=node ALL=node NODE="$(<odd)" LD_LIBRARY_PATH=/node
      add_variables ALL=job "JOB=$(<odd)" EMPTY=
      print_enroot_start_script "$PWD/it's here" >rc
      env -i BOTH=image ALL=image /bin/sh rc /usr/bin/env -0`);
    const variables = output.split('\0');
    const folder = `PWD=${store.path}/it's here`;
    expect(variables).toEqual(
      expect.arrayContaining(['BOTH=image', 'ALL=job', `JOB=${ODD}`, `NODE=${ODD}`, 'EMPTY=', folder]),
    );
    expect(output).not.toContain('LD_LIBRARY_PATH');
  });

  test('gets mounts as an fstab, in which the later of two with one destination counts', async () => {
    const script = String.raw`add_bind /old /data; add_bind '/a b:c\d' /data; add_bind /tmp /tmp
      find_enroot_fstab fstab; printf %s "$fstab"`;
    expect((await newStore().output(script)).split('\n')).toEqual([
      String.raw`/a\040b:c\134d /data none rbind,x-create=auto`,
      '/tmp /tmp none rbind,x-create=auto',
    ]);
  });

  test('is not asked for GPUs by a job that has none, unless the job says so itself', async () => {
    const show = 'export_enroot_gpu_settings; printenv NVIDIA_VISIBLE_DEVICES';
    const script = `${show}; add_variables NVIDIA_VISIBLE_DEVICES=none; ${show}`;
    expect(await newStore().output(script)).toBe('void\nnone');
  });

  test("an archive's config becomes the image's variables, folder and entry point", async () => {
    const store = newStore();
    const config = { Env: ['A=b c'], WorkingDir: '/usr', Entrypoint: ['sh', '-c'], Cmd: [`echo "it's $PWD"`] };
    store.write({ config: JSON.stringify({ config }) });
    const jqFolder = dirname(await debianProgram('jq', 'jq'));
    expect(await store.output(`PATH=$PATH:'${jqFolder}'; write_enroot_settings config . && sh rc`)).toBe("it's /usr");
    expect(store.read('environment')).toBe('A=b c\n');
  });

  test('counts as offered where srun has the options of Pyxis, and the nodes then import the image', async () => {
    const store = newStore();
    store.replay('srun', { stdout: '      --container=path\n' }, { stdout: '      --container-image=[USER@]\n' });
    const find = 'find_runtime found enroot; echo "[$found]"';
    expect(await store.output(`${find}; ${find}`)).toBe('[]\n[enroot]');

    await store.output(`mkdir made && enroot_convert enroot docker://host:5000/a:1 made "$ROOT" 1 ada secret`);
    expect(await store.output('grep -r secret made || echo none')).toBe('none');
    store.replay('enroot', {});
    await store.output('import_on_node made/image node');
    expect(store.calls('enroot')).toEqual(['import --output node/image docker://host:5000#a:1']);
  });

  test('a node drops its copy of a deleted or long unused image, but not one that is in use', async () => {
    const script = `: >image
      for name in fresh old deleted running; do
        mkdir -p node/$name/rootfs && : >node/$name/in-use && ln -s "$PWD/image" node/$name/ready
      done
      ln -sf /no/such node/deleted/ready
      touch -d '2 days ago' node/{old,running}/in-use
      exec 9<node/running/in-use && flock -s 9
      drop_unused_enroot_images node
      echo node/*/rootfs`;
    expect(await newStore().output(script)).toBe('node/fresh/rootfs node/running/rootfs');
  });
});

describe('the choice of a runtime', () => {
  const file = (path: string) => ({ kind: 'sif', path, side: 'cluster' }) as const;
  const registry = { kind: 'registry', reference: 'docker://a' } as const;

  test('is left to the node for image files, unless the config names one', () => {
    expect(pickRuntime([file('/a.sqsh')], { name: 'lab', found: 'podman' })).toBeUndefined();
    expect(pickRuntime([file('/a.sqsh')], { name: 'lab', configured: 'enroot' })).toBe('enroot');
    expect(pickRuntime([file('/a.sqsh'), registry], { name: 'lab', found: 'enroot' })).toBe('enroot');
  });

  test('refuses a file that the runtime cannot run', () => {
    expect(() => pickRuntime([file('/a.sif')], { name: 'lab', configured: 'enroot' })).toThrow(/cannot run a \.sif/);
    expect(() => pickRuntime([file('/a.sqsh')], { name: 'lab', configured: 'podman' })).toThrow(/cannot run a \.sqsh/);
    expect(() => pickRuntime([file('/a.sqsh'), registry], { name: 'lab', found: 'podman' })).toThrow(/need enroot/);
  });

  test('a job names images as it does for Pyxis', async () => {
    const { image } = await specOfText('image: "nvcr.io#nvidia/pytorch:24.01-py3"');
    expect(image).toEqual({ kind: 'registry', reference: 'docker://nvcr.io/nvidia/pytorch:24.01-py3' });
    const local = await specOfText('image: model.sqsh', { files: { 'model.sqsh': 'hsqs' } });
    expect(local.image).toEqual({ kind: 'sif', path: `${local.cwd}/model.sqsh`, side: 'local' });
  });
});

// The test cluster's user has only one group.
test("Podman is told to keep the user's groups", async () => {
  const options = await newStore().output('find_podman_options words name /start; echo "${words[*]}"');
  expect(options).toContain('--group-add keep-groups');
});

test("enroot's credentials on the cluster count as logins", async () => {
  const store = newStore();
  store.write({ '../.config/enroot/.credentials': '# NGC\nmachine nvcr.io login $oauthtoken password $KEY' });
  const [login] = (await store.output('KEY=secret op_registry_logins')).split('\0');
  expect(atob(JSON.parse(login).auths['nvcr.io'].auth)).toBe('$oauthtoken:secret');
});
