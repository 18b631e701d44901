// Puts the program's lines in the order in which they are shipped, so that a process parses little more than it runs.
// Parsing all of it takes longer than a short task does, and makes each later fork slower too.
import type { Line } from './assemble.js';
import { QUICK_STARTS } from './usual-functions.js';

const AGENT_PROCESSES = ['early', 'serve', 'terminal'];

/** What the start of a process, and a stand-in, call themselves. */
const ALWAYS_USUAL = ['set_user_environment_aside', 'keep_program_text', 'trace'];

/** A function, or a line outside any. */
interface Piece {
  file: string;
  /** Of a function. */
  name?: string;
  lines: string[];
}

/**
 * The lines must be without comments. The result has these parts:
 * 1. The variables, and the functions that the processes in QUICK_STARTS usually run. The agent only skims those of the
 *    second half, since they are quoted.
 * 2. The start of those processes. Any other function that they name has a stand-in, which defines all the rest.
 * 3. The rest, in main.sh's order: the first half, the agent's start, the second half, and every other start.
 */
export function arrange(lines: Line[]): string[] {
  const [head, firstHalf, middle, secondHalf, tail] = splitAtMainFile(piecesOf(lines).map(withScriptAsText));
  const isOfAgent = ({ file }: Piece) => file.startsWith('agent/');
  const shared = [...firstHalf, ...secondHalf].filter((piece) => !isOfAgent(piece));
  const functions = new Map(shared.flatMap((piece) => (piece.name ? [[piece.name, piece] as const] : [])));
  // Every process parses those of the first half.
  const allNames = new Set([...ALWAYS_USUAL, ...QUICK_STARTS.flatMap((start) => start.functions)]);
  const common = firstHalf.flatMap(({ name }) => (allNames.has(name) ? [name] : []));
  const starts = QUICK_STARTS.map((start) => ({
    ...start,
    ...usualFunctions([...common, ...start.functions], functions),
  }));
  const isEarly = (piece: Piece) => (piece.name ? starts.some(({ usual }) => usual.has(piece)) : !isOfAgent(piece));

  // By the processes that pass over them.
  const quoted = new Map<string, Piece[]>();
  for (const piece of secondHalf.filter(isEarly)) {
    const others = starts.filter(({ usual }) => piece.name && !usual.has(piece)).flatMap(({ processes }) => processes);
    const key = [...AGENT_PROCESSES, ...others].join('|');
    quoted.set(key, [...(quoted.get(key) ?? []), piece]);
  }
  const blocks = [...quoted].map(([processes, pieces]) => ({
    file: 'main.sh',
    lines: [`[[ $1 == @(${processes}) ]] || eval ${quote(textOf(pieces))}`],
    isSkippedBy: (name: string) => processes.split('|').includes(name),
  }));
  // A process takes the rest as a few long ranges of the text.
  const restOf = (half: Piece[]) => {
    const rest = half.filter((piece) => !isEarly(piece));
    return [...rest.filter(isOfAgent), ...rest.filter((piece) => !isOfAgent(piece))];
  };
  const rest = [...restOf(firstHalf), ...middle, ...restOf(secondHalf), ...tail];

  const early = [...head, ...firstHalf.filter(isEarly), ...blocks];
  const quickStarts = starts.flatMap(({ processes, deferred }) => {
    const standIns = deferred.map((name) => `${name}{,}`);
    const skipped = rangesOf(early, (piece) => blocks.some((each) => each === piece && each.isSkippedBy(processes[0])));
    const unparsed = rangesOf(rest, (piece) => shared.includes(piece), { fromEnd: true });
    return [
      `if [[ $1 == @(${processes.join('|')}) ]]; then`,
      '  define_the_rest() {',
      '    keep_program_text || exit 125',
      '    trace "for ${FUNCNAME[1]}"',
      // The blocks were skipped on account of $1.
      '    set -- define',
      `    eval "${skipped}${unparsed}"`,
      '  }',
      `  printf -v STATE_STAND_INS '%s() { define_the_rest; %s "$@"; }\\n' ${standIns.join(' ')}`,
      '  eval "$STATE_STAND_INS"',
      ...tail.flatMap((piece) => piece.lines),
      '  exit',
      'fi',
    ];
  });
  return [...early.flatMap((piece) => piece.lines), ...quickStarts, ...rest.flatMap((piece) => piece.lines)];
}

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

const textOf = (pieces: Piece[]) => pieces.map(({ lines }) => `${lines.join('\n')}\n`).join('');

function piecesOf(lines: Line[]): Piece[] {
  const pieces: Piece[] = [];
  let open: Piece | undefined;
  for (const { file, text } of lines) {
    if (open) {
      open.lines.push(text);
      if (/^[})]/.test(text)) open = undefined;
    } else if (text) {
      const piece = { file, name: /^(\w+)\(\) [{(]$/.exec(text)?.[1], lines: [text] };
      pieces.push(piece);
      if (piece.name) open = piece;
    }
  }
  return pieces;
}

/** The body of a _sortie_ function is a script for another shell. As text, it needs no parsing and no `declare -f`. */
function withScriptAsText(piece: Piece): Piece {
  if (!piece.name?.startsWith('_sortie_')) return piece;
  const body = ['{', ...piece.lines.slice(1)].join('\n');
  return { file: piece.file, lines: [`SCRIPT_BODIES[${piece.name}]=${quote(body)}`] };
}

function splitAtMainFile(pieces: Piece[]): Piece[][] {
  const parts: Piece[][] = [[]];
  for (const piece of pieces) {
    const isInMainPart = parts.length % 2 === 1;
    if ((piece.file === 'main.sh') !== isInMainPart) parts.push([]);
    parts.at(-1).push(piece);
  }
  if (parts.length !== 5)
    throw new Error('remote/main.sh must have code only before, between and after its two halves.');
  return parts;
}

/** `deferred` are the other functions that the usual ones name. A name that is no function any more is passed over. */
function usualFunctions(names: string[], functions: Map<string, Piece>) {
  const usual = new Set(names.flatMap((name) => functions.get(name) ?? []));
  const text = textOf([...usual]);
  // Nothing would stand in for a function whose name is put together, or whose text is read.
  const hidden = /.*(\}_[a-z]+" |declare -f).*/.exec(text)?.[0];
  if (hidden) throw new Error(`usual-functions.ts must not name the function with this line: ${hidden}`);
  const named = [...new Set(text.match(/\w+/g))].filter((word) => functions.has(word));
  return { usual, deferred: named.filter((name) => !usual.has(functions.get(name))) };
}

/** What bash expands to the text of the wanted pieces. The pieces begin the program, or end it. */
function rangesOf(pieces: Piece[], isWanted: (piece: Piece) => boolean, { fromEnd = false } = {}): string {
  const foreign = /.*[^\t\n -~].*/.exec(textOf(pieces))?.[0];
  if (foreign) throw new Error(`Offsets must not depend on the locale, so this line must be ASCII: ${foreign}`);
  const ranges: { from: number; size: number }[] = [];
  // $(<FILE) drops the last newline.
  let offset = fromEnd ? 1 - textOf(pieces).length : 0;
  for (const piece of pieces) {
    const last = ranges.at(-1);
    const size = textOf([piece]).length;
    if (isWanted(piece) && last && last.from + last.size === offset) last.size += size;
    else if (isWanted(piece)) ranges.push({ from: offset, size });
    offset += size;
  }
  return ranges.map(({ from, size }) => `\${STATE_PROGRAM_TEXT: ${from}:${size}}`).join('');
}
