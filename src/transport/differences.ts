// Asking the same question again and again, and getting only what has changed in the answer.
// remote/agent/differences.sh is the other side.
import { randomBytes } from 'node:crypto';
import { type ArgumentsOf, encodeArguments, type Operation } from '../protocol/operation.js';
import { operations } from '../protocol/operations.js';
import type { Reply } from '../protocol/replies.js';
import type { Agent, RequestOptions } from './agent.js';

/** A shorter answer is not worth the agent's extra processes. */
const LONG_ANSWER = 2048;
const MOST_KEPT_ANSWERS = 16;

/** An answer that the agent has kept under this name. */
interface KeptAnswer {
  name: string;
  lines: string[];
}

interface Memory {
  /** By request, the least recent first. Undefined if the answer was long, and the agent has not kept it. */
  answers: Map<string, KeptAnswer | undefined>;
  /** The names of those that the agent may delete. */
  unwanted: string[];
}

const memories = new WeakMap<Agent, Memory>();

/** Like `agent.call`, for an operation that changes nothing. The first call is a plain one, and costs nothing extra. */
export async function callRepeatedly<O extends Operation & { reply: Reply<string> }>(
  agent: Agent,
  operation: O,
  args: ArgumentsOf<O>,
  options: RequestOptions = {},
): Promise<string> {
  const memory: Memory = memories.get(agent) ?? { answers: new Map(), unwanted: [] };
  memories.set(agent, memory);
  const request = [operation.name, ...encodeArguments(operation, args)];
  const key = JSON.stringify(request);
  if (!memory.answers.has(key)) {
    const text = (await agent.call(operation, args, options)) as string;
    if (text.length > LONG_ANSWER) remember(memory, key, undefined);
    return text;
  }

  // The agent deletes the base, so no other call may use it.
  const base = memory.answers.get(key);
  memory.answers.set(key, undefined);
  const keep = randomBytes(6).toString('hex');
  const asked = { base: base?.name, keep, discard: memory.unwanted.splice(0), request };
  const difference = await agent.call(operations.difference, asked, { ...options, early: false }).catch((error) => {
    memory.unwanted.push(keep, ...(base ? [base.name] : []), ...asked.discard);
    throw error;
  });
  const lines = applyDifference(base?.lines ?? [], difference);
  remember(memory, key, { name: keep, lines });
  return lines.join('\n');
}

function remember({ answers, unwanted }: Memory, key: string, answer: KeptAnswer | undefined): void {
  const forget = (request: string) => {
    const name = answers.get(request)?.name;
    if (name) unwanted.push(name);
    answers.delete(request);
  };
  forget(key);
  answers.set(key, answer);
  if (answers.size > MOST_KEPT_ANSWERS) forget(answers.keys().next().value as string);
}

/**
 * Gives the new text, split at its newlines as `before` is. The edits are those of `diff -n`: `dLINE COUNT` deletes
 * from that line on, and `aLINE COUNT` adds the lines that follow after it. They count in the old text, from 1.
 */
export function applyDifference(before: readonly string[], difference: string): string[] {
  const given = difference.split('\n');
  if (given[0] === 'whole') return given.slice(1);
  const after: string[] = [];
  let taken = 0;
  const keepUpTo = (line: number) => {
    while (taken < line) after.push(before[taken++] as string);
  };
  for (let at = 1; given[at]; at++) {
    const edit = given[at] as string;
    const [line = 0, count = 0] = edit.slice(1).split(' ').map(Number);
    if (edit.startsWith('d')) {
      keepUpTo(line - 1);
      taken += count;
    } else {
      keepUpTo(line);
      for (let added = 0; added < count; added++) after.push(given[++at] ?? '');
    }
  }
  keepUpTo(before.length);
  return after;
}
