import fc from 'fast-check';

const specialToBash = fc.constantFrom(
  ...'\\\'"`$ \t\n\r!*%#;=é\x01\x7f',
  '\\n',
  '\\c',
  '\\0',
  '\\x41',
  '$(id)',
  '-n',
  '%s',
  '😀',
);
const anyButNul = fc.string({ unit: 'binary', maxLength: 2 }).filter((text) => !text.includes('\0'));
const unit = fc.oneof(specialToBash, specialToBash, anyButNul);

/** Texts that break quoting and escaping. They are the same in every run. */
export const awkwardTexts = fc.sample(fc.string({ unit, maxLength: 12 }), { seed: 4, numRuns: 1000 });
