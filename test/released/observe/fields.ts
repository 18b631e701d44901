/** Whether these are there depends on timing, so only library.txt records them. */
const TRANSIENT = ['estimatedStartAt', 'expiresAt'];

/** Whether these are still null or empty depends on timing, so only library.txt records their types. */
const UNTYPED = /\.(reason|hints?|exitCode|startedAt|endedAt|elapsedSeconds)$/;

/** The fields of a JSON value, as facts such as `status [].usage.cpuSeconds: number`. */
export function fieldsOf(label: string, value): string[] {
  return describe(`${label} `, value).map((fact) => fact.replace(' :', ':'));
}

function describe(path: string, value): string[] {
  if (value === null || UNTYPED.test(path)) return [path];
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => describe(`${path}[]`, item))];
  if (typeof value !== 'object') return [`${path}: ${typeof value}`];
  const lasting = Object.entries(value).filter(([key]) => !TRANSIENT.includes(key));
  return lasting.flatMap(([key, field]) => describe(`${path}.${key}`, field));
}
