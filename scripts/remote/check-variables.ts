// Bash lets a function see the locals of all its callers. These checks make sure that none relies on that.
import { problemAt } from './assemble.js';
import type { Call, Program, ShellFunction } from './syntax.js';

/** Lower-case variables that come from the environment. */
const INHERITED = ['no_proxy'];

export function checkVariables(program: Program): string[] {
  // The body of a _sortie_ function is a script of its own.
  const functions = [...program.functions.values()].filter(({ name }) => !name.startsWith('_sortie_'));
  return functions.flatMap((caller) => [...checkScope(program, caller), ...checkResults(program, caller)]);
}

function checkScope(program: Program, caller: ShellFunction): string[] {
  const namedInCalls = caller.calls.flatMap((call) =>
    resultWords(program, call).map((name) => ({ name, line: call.line })),
  );
  const writes = [...caller.writes, ...namedInCalls];
  const strays = [...caller.reads, ...writes]
    .filter(({ name }) => /^_?[a-z]\w*$/.test(name) && !caller.locals.has(name) && !INHERITED.includes(name))
    .map(({ name, line }) => problemAt(line, `${name} is not a local of ${caller.name}`));

  const fileOf = (name: string) => program.globals.find((global) => global.name === name)?.line.file;
  const foreignWrites = writes
    .filter(({ name }) => /^(CTX|STATE)_/.test(name) || fileOf(name))
    .filter(({ name, line }) => fileOf(name) !== line.file)
    .map(({ name, line }) => problemAt(line, `${name} may only be set in the file that declares it`));
  return [...strays, ...foreignWrites];
}

/** A result is lost if the function that sets it has a local of the same name. */
function checkResults(program: Program, caller: ShellFunction): string[] {
  return caller.calls.flatMap((call) => {
    const unmarked = resultWords(program, call)
      .map((word) => Number(/^"\$(\d)"$/.exec(word)?.[1]))
      .filter((position) => position && !caller.resultPositions.includes(position))
      .map((position) => problemAt(call.line, `$${position} names a result, so the comment of ${caller.name} needs &`));
    const hidden = calleesOf(program, call).flatMap((callee) =>
      callee.resultPositions
        .filter((position) => localsInTheWay(program, callee, position).has(call.words[position]))
        .map((position) => problemAt(call.line, `${call.words[position]} is hidden by a local below ${callee.name}`)),
    );
    return [...unmarked, ...hidden];
  });
}

/** The locals of a function, and of those that it hands this result's name on to. */
function localsInTheWay(program: Program, callee: ShellFunction, position: number): Set<string> {
  const below = callee.calls.flatMap((call) =>
    calleesOf(program, call).flatMap((next) =>
      next.resultPositions
        .filter((nextPosition) => call.words[nextPosition] === `"$${position}"`)
        .flatMap((nextPosition) => [...localsInTheWay(program, next, nextPosition)]),
    ),
  );
  return new Set([...callee.locals, ...below]);
}

/** Several for a call such as "${driver}_entry". */
function calleesOf(program: Program, { words }: Call): ShellFunction[] {
  const verb = /^"\$\{.*\}(_\w+)"$/.exec(words[0])?.[1];
  if (!verb) return program.functions.has(words[0]) ? [program.functions.get(words[0])] : [];
  const inDrivers = [...program.functions.values()].filter(({ line }) => line.file.startsWith('runtimes/'));
  return inDrivers.filter(
    ({ name, line }) => line.file === `runtimes/${name.slice(0, -verb.length)}.sh` && name.endsWith(verb),
  );
}

/** The words of a call that name variables which it sets. */
function resultWords(program: Program, call: Call): string[] {
  const [command, ...words] = call.words;
  if (command === 'printf') return words[0] === '-v' ? [words[1]] : [];
  if (command === 'mapfile') return words.slice(-1);
  if (command === 'read')
    return words.filter((word, at) => !/^-/.test(word) && !/^-\w*[dnNtu]$/.test(words[at - 1] ?? ''));
  const positions = new Set(calleesOf(program, call).flatMap(({ resultPositions }) => resultPositions));
  return [...positions].map((position) => call.words[position]).filter((word) => word !== undefined);
}
