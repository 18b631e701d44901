/** The choice that `word` is most likely a typo of, if any is near enough. */
export function closest(word: string, choices: Iterable<string>, maxEdits = Infinity): string | undefined {
  const typed = word.toLowerCase();
  if (typed.length > 100) return undefined;
  let best: string | undefined;
  let bestScore = Math.min(maxEdits, Math.max(1, Math.floor(typed.length / 3))) + 1;
  for (const choice of choices) {
    const candidate = choice.toLowerCase();
    const edits = distance(typed, candidate);
    // The start of a choice counts as near, however much is missing.
    const score = typed.length >= 3 && candidate.startsWith(typed) ? Math.min(edits, 1.5) : edits;
    if (score < bestScore) [best, bestScore] = [choice, score];
  }
  return best;
}

/** The edit distance of two words. Swapping two neighbouring letters counts as one edit. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  const cell = (row: number[], index: number) => row[index] ?? Infinity;
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const replace = cell(previous, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? cell(older, j - 2) + 1 : Infinity;
      row.push(Math.min(cell(previous, j) + 1, cell(row, j - 1) + 1, replace, swap));
    }
    [older, previous] = [previous, row];
  }
  return cell(previous, b.length);
}

/** A hint that names the closest choice, if there is one. */
export function didYouMean(typed: string, choices: Iterable<string>): string | undefined {
  const suggestion = closest(typed, choices);
  return suggestion && `Did you mean ${suggestion}?`;
}
