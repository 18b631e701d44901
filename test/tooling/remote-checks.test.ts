// Each check of remote/ is shown a program with one fault, and must name it.
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { assemble } from '../../scripts/remote/assemble.js';
import { checkOldBash } from '../../scripts/remote/check-old-bash.js';
import { checkProtocol } from '../../scripts/remote/check-protocol.js';
import { checkStructure } from '../../scripts/remote/check-structure.js';
import { checkVariables } from '../../scripts/remote/check-variables.js';
import { shellcheck } from '../../scripts/remote/shellcheck.js';
import { parseProgram } from '../../scripts/remote/syntax.js';
import { debianProgram } from '../support/programs.js';
import { repository } from '../support/repository.js';

beforeAll(async () => {
  for (const name of ['shfmt', 'shellcheck']) process.env.PATH += `:${dirname(await debianProgram(name, name))}`;
});

const program = assemble(join(repository, 'remote/main.sh'));

const replaced = (before, after) => program.map((line) => ({ ...line, text: line.text.replace(before, () => after) }));

test.for([
  ['CTX_PLAN[gate]', 'CTX_PLAN[gaet]', 'the plan key gaet is not declared'],
  ['CTX_PLAN[sbatch_unset]', 'CTX_PLAN[sbatch]', 'declares the plan key sbatch_unset, which remote/ does not use'],
  ['op_sizes()', 'op_size()', 'the operation op_size is not declared'],
  ['op_sizes()', 'sizes()', 'declares the operation op_sizes'],
  ['path=$1 offset=$2 length=$3', 'path=$1 length=$2 offset=$3', 'op_read must take its arguments as declared'],
  ['reply_outcome fed', 'reply_outcome feed', 'the commit_feed outcome feed is not declared'],
  ['fail conflict', 'fail clash', 'the failure code clash is not declared'],
  ['send_text beat', 'send_text pulse', 'the frame pulse is not declared'],
  ['record_event stay text=', 'record_event stay why=', 'the fields of stay must be, in this order: text'],
  ['next=requeue', 'then=requeue', 'the exit field then is not declared'],
  ['$CTX_STORE/attention', '$CTX_STORE/atention', 'the name in the store atention is not declared'],
  ['podman_convert()', 'podman_import()', 'needs the function podman_convert'],
])('the build fails when %s becomes %s', ([before, after, problem]) => {
  expect(checkProtocol(replaced(before, after)).join('\n')).toContain(problem);
});

/** A program of these files, which are given in the order that they are sourced. */
const linesOf = (files) =>
  Object.entries(files).flatMap(([file, content]) =>
    content.split('\n').map((text, index) => ({ file, number: index + 1, text })),
  );

const half = { 'main.sh': 'load_job_half() { :; }' };
const giver = '# give &VALUE\ngive() { local hidden; printf -v "$1" 1; }';

test.for([
  [{ 'job/a.sh': 'first() { echo "$run"; }' }, 'job/a.sh:1: run is not a local of first'],
  [{ 'job/a.sh': 'first() { run=1; }' }, 'run is not a local of first'],
  [{ 'job/a.sh': 'first() { for run in 1; do :; done; }' }, 'run is not a local of first'],
  [{ 'job/a.sh': 'first() { ((count + 1)); }' }, 'count is not a local of first'],
  [{ 'job/a.sh': 'first() { read -r line; }' }, 'line is not a local of first'],
  [{ 'job/a.sh': `${giver}\nfirst() { give value; }` }, 'value is not a local of first'],
  [{ 'job/a.sh': `${giver}\nfirst() { local hidden; give hidden; }` }, 'hidden is hidden by a local below give'],
  [{ 'job/a.sh': `${giver}\nfirst() { give "$1"; }` }, 'the comment of first needs &'],
  [{ 'lib/a.sh': 'declare -g CTX_A', 'job/a.sh': 'first() { CTX_A=1; }' }, 'CTX_A may only be set in the file'],
  [{ 'job/a.sh': 'first() { true && true || true; }' }, 'a chain that mixes && and ||'],
  [{ 'lib/a.sh': 'first() { second; }', 'job/a.sh': 'second() { :; }' }, 'second is in a higher layer'],
  [{ 'job/a.sh': 'first() { rm -f "$1"; }' }, 'only remote/store may claim, move or delete'],
  [{ 'store/a.sh': 'first() { timeout 5 scancel "$1"; }' }, 'only remote/slurm/control.sh may act on a Slurm job'],
  [{ 'agent/a.sh': 'first() { second; }', ...half, 'job/a.sh': 'second() { :; }' }, 'call load_job_half before second'],
])('the linter refuses %j', ([files, problem]) => {
  const parsed = parseProgram(linesOf(files));
  expect([...checkVariables(parsed), ...checkStructure(parsed)]).toEqual([expect.stringContaining(problem)]);
});

test('shellcheck finds unused and unassigned variables across files, and names the file', () => {
  const files = { 'lib/a.sh': 'STATE_USED=1\nSTATE_UNUSED=1', 'job/a.sh': 'echo "$STATE_USED" "$CTX_NOTHING"' };
  expect(shellcheck(linesOf(files))).toEqual([
    expect.stringMatching(/^remote\/lib\/a.sh:2: STATE_UNUSED .*SC2034/),
    expect.stringMatching(/^remote\/job\/a.sh:1: CTX_NOTHING .*SC2154/),
  ]);
});

test.for(['declare -gA names=()', 'local -n other=$1', 'mapfile -d "" items'])(
  'the linter refuses %s for bash 4.2',
  (line) => {
    expect(checkOldBash(linesOf({ 'job/a.sh': line }))).toEqual([expect.stringContaining('bash 4.2')]);
  },
);
