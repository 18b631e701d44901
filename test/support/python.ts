import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { runProcess } from './process.js';
import { condaEnvironment } from './programs.js';

const PROJECT_PACKAGES = ['python=3.12', 'tabulate'];

/**
 * Python, uv and micromamba for a cluster without internet, with tabulate as a wheel in `wheels` and, with Python, in
 * a local copy of conda-forge. `prolog` points a job at them.
 */
export async function offlinePython() {
  const prefix = await condaEnvironment('python', ['python=3.12', 'uv', 'micromamba', 'tabulate']);
  const [bin, local] = [join(prefix, 'bin'), join(prefix, 'local-packages')];
  if (!existsSync(local)) await gatherPackages(prefix, local);
  const wheels = join(local, 'wheels');
  const prolog = `export PATH='${bin}':$PATH UV_OFFLINE=1 PIP_NO_INDEX=1 PIP_FIND_LINKS='${wheels}' MAMBA_CHANNEL_ALIAS='file://${local}'`;
  return { bin, wheels, prolog };
}

async function gatherPackages(prefix: string, local: string) {
  const draft = mkdtempSync(`${local}.`);
  const work = join(draft, 'work');
  const must = async (program: string, args: string[], cwd = draft) => {
    const env = { ...process.env, CONDA_PKGS_DIRS: join(work, 'downloads') };
    const { code, stdout, stderr } = await runProcess(program, args, { env, cwd });
    if (code !== 0) throw new Error(`${program} failed: ${stdout}${stderr}`);
  };
  await must('micromamba', [
    'create',
    '-qy',
    '-p',
    `${work}/env`,
    '--override-channels',
    '-c',
    'conda-forge',
    ...PROJECT_PACKAGES,
  ]);

  const indexes = { noarch: { packages: {}, 'packages.conda': {} } };
  for (const name of readdirSync(`${work}/env/conda-meta`).filter((each) => each.endsWith('.json'))) {
    const record = JSON.parse(readFileSync(`${work}/env/conda-meta/${name}`, 'utf8'));
    const { fn, subdir, version, build, build_number, depends, noarch, sha256, size } = record;
    const extension = fn.endsWith('.conda') ? '.conda' : '.tar.bz2';
    mkdirSync(join(draft, 'conda-forge', subdir), { recursive: true });
    copyFileSync(record.extracted_package_dir + extension, join(draft, 'conda-forge', subdir, fn));
    indexes[subdir] ??= { packages: {}, 'packages.conda': {} };
    const entry = { name: record.name, subdir, version, build, build_number, depends, noarch, sha256, size };
    indexes[subdir][extension === '.conda' ? 'packages.conda' : 'packages'][fn] = entry;
  }
  for (const [subdir, index] of Object.entries(indexes))
    writeFileSync(join(draft, 'conda-forge', subdir, 'repodata.json'), JSON.stringify({ info: { subdir }, ...index }));

  const packages = `${work}/env/lib/python3.12/site-packages`;
  const info = readdirSync(packages).find((name) => /^tabulate-.*\.dist-info$/.test(name));
  const wheel = join(draft, 'wheels', info.replace('.dist-info', '-py3-none-any.whl'));
  for (const installed of ['tabulate/__pycache__', `${info}/direct_url.json`, `${info}/INSTALLER`, `${info}/REQUESTED`])
    rmSync(join(packages, installed), { recursive: true, force: true });
  mkdirSync(join(draft, 'wheels'));
  await must(join(prefix, 'bin', 'python'), ['-m', 'zipfile', '-c', wheel, 'tabulate', info], packages);
  rmSync(work, { recursive: true });
  try {
    renameSync(draft, local);
  } catch {
    // Another test file was first.
    rmSync(draft, { recursive: true });
  }
}
