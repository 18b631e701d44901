// Forms that work in the oldest bash that CI has, 4.4, and break in 4.2.
import { type Line, problemAt, withoutComments } from './assemble.js';

const FORMS: [RegExp, string][] = [
  [/\bdeclare -(gA|Ag) .*=\(/, 'bash 4.2 loses what is assigned to this array: declare it first'],
  [/\b(declare|local) -\w*n\b|\bwait -n\b|\bmapfile .*-d\b|\$\{\w+@[A-Za-z]\}/, 'bash 4.2 does not have this'],
];

export const checkOldBash = (lines: Line[]): string[] =>
  withoutComments(lines).flatMap((line) =>
    FORMS.flatMap(([form, why]) => (form.test(line.text) ? problemAt(line, why) : [])),
  );
