// `sortie init`: writes a sortie.yaml that fits the project's package manager.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, normalize } from 'node:path';
import { decodeText } from './text/decode.js';

export type ProjectKind = 'uv' | 'pip' | 'conda' | 'npm' | 'none';

interface Environment {
  kind: ProjectKind;
  setup: string[];
  inputs: string[];
  activate: string[];
}

const HEADER = `# Defaults for every run of this project. Flags override them: sortie run --gpus 2 -- COMMAND
# time: 1h
# cpus: 4
# memory: 16G
# gpus: 1
# links: {data: $SCRATCH/datasets}   # data that is already on the cluster
`;
const VENV = 'source "$SORTIE_ENV/bin/activate"';
const CONDA = 'conda=$(command -v micromamba || command -v mamba || command -v conda || echo micromamba)';

/** A sortie.yaml for the project in `folder`. */
export function describeProject(folder: string): { text: string; kind: ProjectKind } {
  const environment =
    uvProject(folder) ?? condaProject(folder) ?? pipProject(folder) ?? npmProject(folder) ?? pyproject(folder);
  if (environment) return { kind: environment.kind, text: jobFileText(environment) };
  return { kind: 'none', text: `${HEADER}# setup: make                        # once a run, before the command\n` };
}

function uvProject(folder: string): Environment | undefined {
  if (!existsSync(join(folder, 'uv.lock'))) return undefined;
  const lock = readProjectFile(folder, 'uv.lock');
  const members = [...lock.matchAll(/^source = \{ editable = "(\w[\w./-]*)" \}/gm)].map(([, path]) => `${path}/`);
  return {
    kind: 'uv',
    setup: ['UV_PROJECT_ENVIRONMENT="$SORTIE_ENV" uv sync --frozen --no-install-workspace'],
    inputs: existing(folder, 'pyproject.toml', 'uv.lock', 'uv.toml', '.python-version'),
    activate: [VENV, 'export UV_PROJECT_ENVIRONMENT="$SORTIE_ENV" UV_NO_SYNC=1', pythonPath(folder, members)],
  };
}

function condaProject(folder: string): Environment | undefined {
  const [file] = existing(folder, 'environment.yml', 'environment.yaml');
  if (!file) return undefined;
  return {
    kind: 'conda',
    setup: [
      CONDA,
      // conda wants to make the folder itself.
      'rmdir "$SORTIE_ENV" 2>/dev/null || true',
      `CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env create -p "$SORTIE_ENV" -f ${file}`,
    ],
    inputs: withIncluded(folder, file),
    activate: [
      'export CONDA_PREFIX="$SORTIE_ENV" PATH="$SORTIE_ENV/bin:$PATH"',
      'for hook in "$SORTIE_ENV"/etc/conda/activate.d/*.sh; do [ ! -f "$hook" ] || source "$hook"; done',
      pythonPath(folder),
    ],
  };
}

function pipProject(folder: string): Environment | undefined {
  if (!existsSync(join(folder, 'requirements.txt'))) return undefined;
  const installsItself = /^(-e |--editable[ =])? *\.\/?(\[.*\])? *$/m.test(readProjectFile(folder, 'requirements.txt'));
  const metadata = installsItself ? existing(folder, 'pyproject.toml', 'setup.py', 'setup.cfg') : [];
  return {
    kind: 'pip',
    setup: ['python3 -m venv "$SORTIE_ENV"', '"$SORTIE_ENV/bin/pip" install -r requirements.txt'],
    inputs: [...withIncluded(folder, 'requirements.txt'), ...metadata],
    activate: [VENV, pythonPath(folder)],
  };
}

/** A pyproject.toml with no lock file and no requirements.txt. */
function pyproject(folder: string): Environment | undefined {
  if (!existsSync(join(folder, 'pyproject.toml'))) return undefined;
  const install = pyprojectInstall(readProjectFile(folder, 'pyproject.toml'));
  if (!install) return undefined;
  return {
    kind: 'pip',
    setup: ['python3 -m venv "$SORTIE_ENV"', ...install],
    inputs: existing(folder, 'pyproject.toml', 'poetry.lock', 'setup.py', 'setup.cfg'),
    activate: [VENV, pythonPath(folder)],
  };
}

/** Nothing for a file that only holds the settings of tools. */
function pyprojectInstall(toml: string): string[] | undefined {
  const hasTable = (name: string) => new RegExp(`^\\s*\\[\\s*${name}\\s*[.\\]]`, 'm').test(toml);
  if (hasTable('tool\\.poetry\\.dependencies')) return [VENV, 'poetry install --no-root --no-interaction'];
  const editable = ['"$SORTIE_ENV/bin/pip" install -e .'];
  if (!hasTable('project')) return hasTable('build-system') ? editable : undefined;
  // Only the project's build backend can make its commands, or work out dependencies that are not listed.
  const hasCommands = hasTable('build-system') && hasTable('project\\.scripts');
  if (hasCommands || /^\s*dynamic\s*=\s*\[[^\]]*["']dependencies["']/m.test(toml)) return editable;
  // pip cannot install only the dependencies, and a folder of scripts is no package that it could build.
  return [
    `"$SORTIE_ENV/bin/python" >"$SORTIE_ENV/requirements.txt" <<'END'`,
    'try: import tomllib',
    'except ImportError: from pip._vendor import tomli as tomllib',
    'project = tomllib.loads(open("pyproject.toml", encoding="utf-8-sig").read())["project"]',
    'print(*project.get("dependencies", []), sep="\\n")',
    'END',
    '"$SORTIE_ENV/bin/pip" install -r "$SORTIE_ENV/requirements.txt"',
  ];
}

function npmProject(folder: string): Environment | undefined {
  if (!existsSync(join(folder, 'package-lock.json'))) return undefined;
  const inputs = existing(folder, 'package.json', 'package-lock.json', '.npmrc');
  return {
    kind: 'npm',
    setup: [`cp ${inputs.join(' ')} "$SORTIE_ENV"`, 'cd "$SORTIE_ENV"', 'npm ci'],
    inputs,
    activate: [
      'ln -sT "$SORTIE_ENV/node_modules" "$SORTIE_PROJECT/node_modules" 2>/dev/null || true',
      'export PATH="$SORTIE_ENV/node_modules/.bin:$PATH"',
    ],
  };
}

/** Runs share the environment, so the project is not installed in it. Each run imports its own frozen copy. */
function pythonPath(folder: string, workspaceMembers: string[] = []): string {
  const sources = ['', ...workspaceMembers].flatMap((base) => [...existing(folder, `${base}src`), base]);
  const paths = sources.map((path) => `$SORTIE_PROJECT/${path}`.replace(/\/$/, '')).join(':');
  return `export PYTHONPATH="${paths}\${PYTHONPATH:+:$PYTHONPATH}"`;
}

function existing(folder: string, ...names: string[]): string[] {
  return names.filter((name) => existsSync(join(folder, name)));
}

function jobFileText({ setup, inputs, activate }: Environment): string {
  const text = [
    HEADER,
    '# Built once and shared by all runs. It is built again when the script or an input changes.',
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
  return text.join('\n');
}

function readProjectFile(folder: string, file: string): string {
  return decodeText(readFileSync(join(folder, file)), { label: file, code: 'usage', skipsComments: true });
}

/** A requirements file and those that it pulls in with -r or -c. */
function withIncluded(folder: string, file: string, found = new Set<string>()): string[] {
  if (found.has(file) || !existsSync(join(folder, file))) return [...found];
  found.add(file);
  const text = readProjectFile(folder, file);
  for (const [, path = ''] of text.matchAll(/^[\s-]*(?:-[rc] *|--(?:requirement|constraint)[ =])(\S+)/gm)) {
    withIncluded(folder, normalize(join(dirname(file), path)), found);
  }
  return [...found];
}
