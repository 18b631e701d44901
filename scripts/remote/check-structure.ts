// Which part of the program may call what.
import { GENERATED_FILE, type Line, problemAt } from './assemble.js';
import type { Program, ShellFunction } from './syntax.js';

/** A folder may call those before it. */
const LAYERS = ['lib', 'store', 'slurm', 'runtimes', 'job', 'agent'];

/** What deletes, moves or claims a file. */
const DESTRUCTIVE = ['rm', 'rmdir', 'mv', 'ln', '-delete', 'remove_tree', 'create_once', 'replace_file'];

/** Outside store/, these files may do that, since what they touch is not in the store. */
const OUTSIDE_THE_STORE = {
  'lib/files.sh': 'has the operations that the others use',
  'slurm/here.sh': 'its temporary folder',
  'runtimes/apptainer.sh': "the node's scratch folder",
  'runtimes/enroot.sh': "the node's own image storage",
  'runtimes/podman.sh': "the node's own image storage",
  'job/exec.sh': "the node's scratch folder",
  'job/ports.sh': "the node's claims on ports",
  'job/scratch.sh': "the node's scratch folder",
  'job/sshd.sh': "the node's scratch folder",
  'agent/calls.sh': "the session's folder",
  'agent/check.sh': 'the file that it has just made',
  'agent/differences.sh': "the session's folder",
  'agent/image-build.sh': 'its temporary folder',
  'agent/listing-changes.sh': "the session's folder",
  'agent/login-environment.sh': 'the private folder on the login node',
  'agent/logout.sh': 'the private folder on the login node',
  'agent/session.sh': "the session's folder",
  'agent/streams.sh': "the session's folder",
  'agent/terminal.sh': "the session's folder",
  'agent/transfer.sh': 'the place that the user copies to',
  'agent/watch.sh': "the session's folder",
};

export function checkStructure(program: Program): string[] {
  const functions = [...program.functions.values()].filter(({ line }) => line.file.includes('/'));
  return [
    ...program.mixedChains.map((line) => problemAt(line, 'write an `if` in place of a chain that mixes && and ||')),
    ...functions.flatMap((caller) => [...checkLayers(program, caller), ...checkDestructiveSteps(caller)]),
    ...checkHalves(program),
    ...checkNamesAreUnique(program),
  ];
}

/** A function's name counts as a call where it is an argument too, as in `on_exit discard_image`. */
function callsOf(program: Program, caller: ShellFunction): { callee: ShellFunction; line: Line }[] {
  return caller.calls.flatMap(({ words, line }) =>
    words
      .filter((word, at) => (at === 0 || word.includes('_')) && program.functions.has(word))
      .map((word) => ({ callee: program.functions.get(word), line })),
  );
}

function checkLayers(program: Program, caller: ShellFunction): string[] {
  const layerOf = ({ line }: ShellFunction) => LAYERS.indexOf(line.file.split('/')[0]);
  return callsOf(program, caller)
    .filter(({ callee }) => layerOf(callee) > layerOf(caller))
    .map(({ callee, line }) => problemAt(line, `${callee.name} is in a higher layer, ${callee.line.file}`));
}

function checkDestructiveSteps({ calls, line: { file } }: ShellFunction): string[] {
  const mayChangeFiles = file.startsWith('store/') || file in OUTSIDE_THE_STORE;
  return calls.flatMap(({ words, line }) => {
    if (!mayChangeFiles && words.some((word) => DESTRUCTIVE.includes(word))) {
      return [problemAt(line, 'only remote/store may claim, move or delete in the store')];
    }
    if (
      file !== 'slurm/control.sh' &&
      /(^| )(scancel|scontrol (requeue|release|hold|update))/.test(words.filter(isBare).join(' '))
    ) {
      return [problemAt(line, 'only remote/slurm/control.sh may act on a Slurm job')];
    }
    return [];
  });
}

const isBare = (word: string) => /^\w+$/.test(word);

/** The agent has parsed only what comes before load_job_half, until it calls that. */
function checkHalves(program: Program): string[] {
  const order = [...program.functions.keys()];
  const isLate = ({ name }: ShellFunction) => order.indexOf(name) > order.indexOf('load_job_half');
  return [...program.functions.values()]
    .filter((caller) => !isLate(caller) && caller.line.file !== GENERATED_FILE && caller.name !== 'load_job_half')
    .filter(({ calls }) => !calls.some(({ words }) => words[0] === 'load_job_half'))
    .flatMap((caller) => callsOf(program, caller))
    .filter(({ callee }) => isLate(callee))
    .map(({ callee, line }) => problemAt(line, `call load_job_half before ${callee.name}`));
}

/** bash lets a later function replace an earlier one without a word. */
function checkNamesAreUnique({ lines, functions }: Program): string[] {
  return lines.flatMap((line) => {
    const last = functions.get(/^(\w+)\(\) [{(]/.exec(line.text)?.[1]);
    return last && last.line !== line ? problemAt(line, `${last.name} is defined again in ${last.line.file}`) : [];
  });
}
