import type { Check } from './types.js';

export function passed(name: string, detail: string, hint: string | null = null): Check {
  return { name, ok: true, detail, hint };
}

export function failed(name: string, detail: string, hint: string | null): Check {
  return { name, ok: false, detail, hint };
}
