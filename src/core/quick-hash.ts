/**
 * 16 hex digits: two 32-bit FNV-1a hashes with different seeds. It is not secure. It makes the names that are needed
 * before ssh starts, which loading node:crypto would delay.
 */
export function quickHash(text: string): string {
  const prime = 0x01000193;
  let first = 0x811c9dc5;
  let second = 0x01234567;
  for (let at = 0; at < text.length; at++) {
    first = Math.imul(first ^ text.charCodeAt(at), prime);
    second = Math.imul(second ^ text.charCodeAt(at), prime);
  }
  return [first, second].map((hash) => (hash >>> 0).toString(16).padStart(8, '0')).join('');
}
