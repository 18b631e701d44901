// `{name}` and `{args}` in the words of a command. The job fills them in, by the same rules, in
// remote/job/task-values.sh. Here they are filled in only to be checked and shown.

export const ALL_VALUES = '{args}';

/** Text in braces. `${name}` belongs to a shell or to Hydra. */
export const BRACES = /(?<!\$)\{([^{}]*)\}/g;

/** A word's text, with the position of a name in place of each placeholder. */
export function splitWord(word: string, names: readonly string[]): (string | number)[] {
  if (!word.includes('{')) return [word];
  const columns = new Map(names.map((name, column) => [name, column]));
  // `split` puts what was inside the braces at the odd positions.
  return word.split(BRACES).map((piece, at) => (at % 2 === 0 ? piece : (columns.get(piece) ?? `{${piece}}`)));
}

/** The words as the task with these values gets them. */
export function fillWords(words: readonly string[], names: readonly string[], values: readonly string[]): string[] {
  const expandsArgs = names.length > 0 && !names.includes('args');
  return words.flatMap((word) => {
    if (word === ALL_VALUES && expandsArgs) return names.map((name, column) => `${name}=${values[column]}`);
    return splitWord(word, names)
      .map((piece) => (typeof piece === 'string' ? piece : values[piece]))
      .join('');
  });
}
