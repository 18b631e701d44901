/** The lines of `scontrol -o show` that begin with the given key. */
export function recordsOf(text: string, firstKey: string): string[] {
  return text.split('\n').filter((line) => line.startsWith(`${firstKey}=`));
}

/** A value without spaces; empty if absent or null. The first match counts, since free text comes last. */
export function field(record: string, key: string): string {
  const start = record.startsWith(`${key}=`) ? -1 : record.indexOf(` ${key}=`);
  if (start < 0 && !record.startsWith(`${key}=`)) return '';
  const end = record.indexOf(' ', start + 1);
  const value = record.slice(start + key.length + 2, end < 0 ? undefined : end);
  return value === '(null)' || value === 'N/A' ? '' : value;
}

export function listField(record: string, key: string): string[] {
  return field(record, key).split(',').filter(Boolean);
}

/** Null if absent or a word such as UNLIMITED. */
export function numberField(record: string, key: string): number | null {
  const value = field(record, key);
  return /^\d+$/.test(value) ? Number(value) : null;
}

/** `[D-]HH:MM:SS` in seconds; null for UNLIMITED and NONE. */
export function durationField(record: string, key: string): number | null {
  const [, days = 0, hours, minutes, seconds] = /^(?:(\d+)-)?(\d+):(\d+):(\d+)$/.exec(field(record, key)) ?? [];
  if (hours === undefined) return null;
  return ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
}
