const KEYWORDS = new Set(
  `and as assert async await break class continue def del elif else except finally for from global if import in is
  lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** `exitCode` is `exit_code`, and `in` is `in_`. python/sortie/_convert.py does the reverse. */
export function pythonName(name) {
  const snake = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return KEYWORDS.has(snake) ? `${snake}_` : snake;
}

export const pascalCase = (name) => name[0].toUpperCase() + name.slice(1);
