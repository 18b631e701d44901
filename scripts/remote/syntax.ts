// What each function of the program declares, uses and calls, from shfmt's syntax tree.
import { execFileSync } from 'node:child_process';
import type { Line } from './assemble.js';

// biome-ignore lint/suspicious/noExplicitAny: shfmt's tree has dozens of node types, and few fields are read.
type Node = any;

interface Use {
  name: string;
  line: Line;
}

export interface Call {
  /** As written, quotes included. */
  words: string[];
  line: Line;
}

export interface ShellFunction {
  name: string;
  line: Line;
  /** The positions, from 1, that its comment marks with `&`. */
  resultPositions: number[];
  locals: Set<string>;
  reads: Use[];
  writes: Use[];
  calls: Call[];
}

export interface Program {
  lines: Line[];
  functions: Map<string, ShellFunction>;
  /** The variables that are declared or assigned outside any function. */
  globals: Use[];
  /** Where `&&` and `||` meet in one chain of commands. */
  mixedChains: Line[];
}

export function parseProgram(lines: Line[]): Program {
  const source = Buffer.from(lines.map(({ text }) => `${text}\n`).join(''));
  const json = execFileSync('shfmt', ['-ln', 'bash', '-tojson'], { input: source, maxBuffer: 2 ** 30 });
  const textOf = (node: Node) => source.toString('utf8', node.Pos.Offset, node.End.Offset);
  const lineOf = (node: Node) => lines[node.Pos.Line - 1];
  const operatorOf = (node: Node) => source.toString('utf8', node.OpPos.Offset, node.OpPos.Offset + 3);
  const program: Program = { lines, functions: new Map(), globals: [], mixedChains: [] };

  function visit(node: Node, scope: ShellFunction) {
    const use = (name: Node): Use => ({ name: name.Value, line: lineOf(name) });
    if (node.Type === 'FuncDecl' && !scope.name) {
      const defined = newFunction(node.Name.Value, lineOf(node), commentAbove(lines, node.Pos.Line - 1));
      program.functions.set(defined.name, defined);
      return visit(node.Body, defined);
    }

    if (node.Type === 'DeclClause') {
      const names = node.Args.filter((argument: Node) => argument.Name).map((argument: Node) => use(argument.Name));
      if (scope.name && node.Variant.Value === 'local') for (const { name } of names) scope.locals.add(name);
      else if (!/^declare -[fF] /.test(textOf(node))) scope.writes.push(...names);
    } else if (node.Type === 'CallExpr') {
      const assigned = (node.Assigns ?? []).map((assignment: Node) => use(assignment.Name));
      if (node.Args) scope.calls.push({ words: node.Args.map(textOf), line: lineOf(node) });
      else scope.writes.push(...assigned);
    } else if (node.Type === 'ParamExp' && !node.Names) {
      scope.reads.push(use(node.Param));
    } else if (node.Type === 'WordIter') {
      scope.writes.push(use(node.Name));
    } else if (node.Type === 'BinaryCmd' && isMixed(node)) {
      program.mixedChains.push(lineOf(node));
    }

    for (const operand of arithmeticOperands(node)) {
      const name = operand.Parts?.length === 1 && operand.Parts[0].Type === 'Lit' ? use(operand.Parts[0]) : undefined;
      const target = name ?? (operand.Parts?.[0].Param && use(operand.Parts[0].Param));
      if (target && operand === node.X && isAssignment(node)) scope.writes.push(target);
      else if (name) scope.reads.push(name);
    }
    // `exec {name}>file` assigns the variable, and `{name}>&-` reads it.
    if (node.N?.Value.startsWith('{')) {
      const name = { name: node.N.Value.slice(1, -1), line: lineOf(node.N) };
      (textOf(node.Word) === '-' ? scope.reads : scope.writes).push(name);
    }

    for (const child of Object.values(node).flat()) {
      if (child && typeof child === 'object') visit(child, scope);
    }
  }

  const isAssignment = (node: Node) => node.OpPos && /^(\+\+|--|(<<|>>|[-+*/%&|^])?=(?!=))/.test(operatorOf(node));

  function isMixed(node: Node): boolean {
    const operators = [node, node.X.Cmd, node.Y.Cmd]
      .filter((link) => link?.Type === 'BinaryCmd')
      .map((link) => operatorOf(link).slice(0, 2));
    return operators.includes('&&') && operators.includes('||');
  }

  const topLevel = newFunction('', lines[0], []);
  visit(JSON.parse(json.toString()), topLevel);
  program.globals = topLevel.writes;
  return program;
}

/** The places in a node where a bare word is a variable. Array indices are left out, since they may be keys. */
function arithmeticOperands(node: Node): Node[] {
  const isArithmetic = /Arithm/.test(node.Type ?? '');
  const operands = isArithmetic ? [node.X, node.Y] : [node.Slice?.Offset, node.Slice?.Length];
  return operands.filter((operand) => operand?.Type === 'Word');
}

function commentAbove(lines: Line[], index: number): string[] {
  const start = lines.slice(0, index).findLastIndex(({ text }) => !text.startsWith('#')) + 1;
  return lines.slice(start, index).map(({ text }) => text);
}

function newFunction(name: string, line: Line, comment: string[]): ShellFunction {
  const usage = comment.find((text) => text.startsWith(`# ${name} `)) ?? '';
  const parameters = usage.split(' ').slice(2);
  const resultPositions = parameters.flatMap((word, index) => (/^&[A-Z]/.test(word) ? [index + 1] : []));
  return { name, line, resultPositions, locals: new Set(), reads: [], writes: [], calls: [] };
}
