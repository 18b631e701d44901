import { SortieError } from '../core/errors.js';

const MAX_HOSTS = 1_000_000;
const NAME = /(?:[^,\s[\]]|\[[^[\]]*\])+/g;

/** `gpu[01-02],r[1-2]n7` gives gpu01, gpu02, r1n7, r2n7. Slurm's words for "no nodes" give none. */
export function expandHostlist(text: string): string[] {
  if (/^\s*(\(null\)|None( assigned)?|N\/A)?\s*$/.test(text)) return [];
  if (/[[\]]/.test(text.replace(NAME, ''))) throw malformed(text);
  return (text.match(NAME) ?? []).flatMap((pattern) => {
    let names = [''];
    for (const [index, part] of pattern.split(/[[\]]/).entries()) {
      const endings = index % 2 === 0 ? [part] : part.split(',').flatMap((range) => expandRange(range, text));
      if (names.length * endings.length > MAX_HOSTS) throw malformed(text);
      names = names.flatMap((name) => endings.map((ending) => name + ending));
    }
    return names;
  });
}

// The low bound sets the width: 08-10 gives 08, 09 and 10.
function expandRange(range: string, text: string): string[] {
  const [, low, high = low] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
  const length = Number(high) - Number(low) + 1;
  if (low === undefined || length < 1 || length > MAX_HOSTS) throw malformed(text);
  return Array.from({ length }, (_, step) => String(Number(low) + step).padStart(low.length, '0'));
}

function malformed(text: string): SortieError {
  return new SortieError('cluster_error', `${JSON.stringify(text.slice(0, 200))} is not a list of nodes.`, {
    hint: 'A list of nodes looks like gpu[01-04],cpu7.',
  });
}
