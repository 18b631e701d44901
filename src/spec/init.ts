import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';

export type ProjectKind = 'uv' | 'pip' | 'conda' | 'npm' | 'none';

interface Environment {
  setup: string[];
  inputs: string[];
  activate: string[];
}

const HEADER = `# Defaults for every run of this project. Flags beat them: sortie run --gpus 2 -- COMMAND
# time: 1h
# cpus: 4
# memory: 16G
# gpus: 1
# links: {data: $SCRATCH/datasets}   # what already lies on the cluster
`;
const VENV = 'source "$SORTIE_ENV/bin/activate"';
const CONDA = 'conda=$(command -v micromamba || command -v mamba || command -v conda || echo micromamba)';

/** A sortie.yaml for the project in `folder`. */
export function describeProject(folder: string): { text: string; kind: ProjectKind } {
  const present = (...names: string[]) => names.filter((name) => existsSync(join(folder, name)));
  // Runs share the environment, so each imports the project from its own frozen copy.
  const lock = present('uv.lock').length ? readFileSync(join(folder, 'uv.lock'), 'utf8') : '';
  const members = [...lock.matchAll(/^source = \{ editable = "(\w[\w./-]*)" \}/gm)].map(([, path]) => `${path}/`);
  const sources = ['', ...members].flatMap((base) => [...present(`${base}src`), base]);
  const ownCode = sources.map((path) => `$SORTIE_PROJECT/${path}`.replace(/\/$/, '')).join(':');
  const pythonPath = `export PYTHONPATH="${ownCode}\${PYTHONPATH:+:$PYTHONPATH}"`;
  const [condaFile] = present('environment.yml', 'environment.yaml');

  if (present('uv.lock').length) {
    return describe('uv', {
      setup: ['UV_PROJECT_ENVIRONMENT="$SORTIE_ENV" uv sync --frozen --no-install-workspace'],
      inputs: present('pyproject.toml', 'uv.lock', 'uv.toml', '.python-version'),
      activate: [VENV, 'export UV_PROJECT_ENVIRONMENT="$SORTIE_ENV" UV_NO_SYNC=1', pythonPath],
    });
  }
  if (condaFile) {
    return describe('conda', {
      // conda wants to make the folder itself.
      setup: [
        CONDA,
        'rmdir "$SORTIE_ENV" 2>/dev/null || true',
        `CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create -p "$SORTIE_ENV" -f ${condaFile}`,
      ],
      inputs: withIncluded(folder, condaFile),
      activate: [
        'export CONDA_PREFIX="$SORTIE_ENV" PATH="$SORTIE_ENV/bin:$PATH"',
        'for hook in "$SORTIE_ENV"/etc/conda/activate.d/*.sh; do [ ! -f "$hook" ] || source "$hook"; done',
        pythonPath,
      ],
    });
  }
  if (present('requirements.txt').length) {
    const itself = /^(-e |--editable[ =])? *\.\/?(\[.*\])? *$/m.test(
      readFileSync(join(folder, 'requirements.txt'), 'utf8'),
    );
    const metadata = itself ? present('pyproject.toml', 'setup.py', 'setup.cfg') : [];
    return describe('pip', {
      setup: ['python3 -m venv "$SORTIE_ENV"', '"$SORTIE_ENV/bin/pip" install -r requirements.txt'],
      inputs: [...withIncluded(folder, 'requirements.txt'), ...metadata],
      activate: [VENV, pythonPath],
    });
  }
  if (present('package-lock.json').length) {
    const inputs = present('package.json', 'package-lock.json', '.npmrc');
    return describe('npm', {
      setup: [`cp ${inputs.join(' ')} "$SORTIE_ENV"`, 'cd "$SORTIE_ENV"', 'npm ci'],
      inputs,
      activate: [
        'ln -sT "$SORTIE_ENV/node_modules" "$SORTIE_PROJECT/node_modules" 2>/dev/null || true',
        'export PATH="$SORTIE_ENV/node_modules/.bin:$PATH"',
      ],
    });
  }
  return { kind: 'none', text: `${HEADER}# setup: make                        # once a run, before the command\n` };
}

function describe(kind: ProjectKind, { setup, inputs, activate }: Environment): { text: string; kind: ProjectKind } {
  const text = [
    HEADER,
    '# Built once for each content of its inputs, and shared by all runs.',
    'setup:',
    '  run: |',
    '    cd "$SORTIE_PROJECT"',
    ...setup.map((line) => `    ${line}`),
    `  inputs: [${inputs.map((path) => (/^[\w./-]+$/.test(path) ? path : JSON.stringify(path))).join(', ')}]`,
    '  # on: login                        # where compute nodes have no internet',
    '',
    '# Sourced before every command.',
    'activate: |',
    ...activate.map((line) => `  ${line}`),
    '',
  ];
  return { kind, text: text.join('\n') };
}

/** A requirements file and those that it pulls in with -r or -c. */
function withIncluded(folder: string, file: string, found = new Set<string>()): string[] {
  if (found.has(file) || !existsSync(join(folder, file))) return [...found];
  found.add(file);
  const text = readFileSync(join(folder, file), 'utf8');
  for (const [, path = ''] of text.matchAll(/^[\s-]*(?:-[rc] *|--(?:requirement|constraint)[ =])(\S+)/gm)) {
    withIncluded(folder, normalize(join(dirname(file), path)), found);
  }
  return [...found];
}
