/** 16 hex digits from two FNV-1a lanes, for names made before ssh starts: loading node:crypto would delay that. */
export function quickHash(text: string): string {
  let [first, second] = [0x811c9dc5, 0x01234567];
  for (let at = 0; at < text.length; at++) {
    first = Math.imul(first ^ text.charCodeAt(at), 0x01000193);
    second = Math.imul(second ^ text.charCodeAt(at), 0x01000193);
  }
  return [first, second].map((lane) => (lane >>> 0).toString(16).padStart(8, '0')).join('');
}
