// What it takes to declare an operation. operations.ts has the list.
import { encodeFields, type Fields, type Values } from './arguments.js';
import type { Reply } from './replies.js';

/**
 * The kind decides how the agent runs an operation, and is the prefix of its bash function:
 * - `op` is stopped when the client goes away.
 * - `stream` is too, and it can receive lines and bytes from the client while it runs.
 * - `commit` changes the store, so it is left to finish when the client goes away.
 */
type OperationKind = 'op' | 'stream' | 'commit';

interface Declaration<F extends Fields = Fields, R = unknown> {
  kind: OperationKind;
  /** Running it twice does no harm, so it is sent again after a lost connection. */
  idempotent: boolean;
  /** In the order that bash receives them. Only the last may be a list. */
  args: F;
  reply: Reply<R>;
}

export interface Operation<F extends Fields = Fields, R = unknown> extends Declaration<F, R> {
  /** Its name on the wire, and the name of its bash function. */
  name: string;
}

export type ArgumentsOf<O extends Operation> = Values<O['args']>;
export type ReplyOf<O extends Operation> = ReturnType<O['reply']['decode']>;

export const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

type Named<All extends Record<string, Declaration>> = {
  [Key in keyof All]: Operation<All[Key]['args'], ReturnType<All[Key]['reply']['decode']>>;
};

/** Gives each declaration its name: `runFiles` of the kind `op` is `op_run_files`. */
export function declareOperations<All extends Record<string, Declaration>>(declarations: All): Named<All> {
  const named = Object.entries(declarations).map(([key, declaration]) => [
    key,
    { ...declaration, name: `${declaration.kind}_${snakeCase(key)}` },
  ]);
  return Object.fromEntries(named);
}

export const encodeArguments = <O extends Operation>(operation: O, values: ArgumentsOf<O>): string[] =>
  encodeFields(operation.args, values);

/** The arguments for a trace. Those that may hold a secret are shown by their size alone. */
export function describeArguments<O extends Operation>(operation: O, values: ArgumentsOf<O>): string {
  const described = Object.entries(operation.args).map(([name, field]) => {
    const encoded = field.encode(values[name as keyof object]).join(',');
    return `${name}=${field.isPrivate ? `(${Buffer.byteLength(encoded)} bytes)` : encoded}`;
  });
  return described.join(' ');
}
