// The lint step for remote/. It needs shellcheck and shfmt on the PATH.
import { assemble } from './assemble.js';
import { checkOldBash } from './check-old-bash.js';
import { checkStructure } from './check-structure.js';
import { checkVariables } from './check-variables.js';
import { shellcheck } from './shellcheck.js';
import { parseProgram } from './syntax.js';

const lines = assemble('remote/main.sh');
const program = parseProgram(lines);
const problems = [...checkVariables(program), ...checkStructure(program), ...checkOldBash(lines), ...shellcheck(lines)];
for (const problem of new Set(problems)) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
