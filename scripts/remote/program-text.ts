// The assembled program as searchable text. The build needs no bash parser, so this relies on the house style: a
// function starts and ends at the left margin.
import { GENERATED_FILE, type Line, withoutComments } from './assemble.js';

export interface Match {
  line: Line;
  groups: string[];
}

export class ProgramText {
  /** Without comments and generated code. A command that is continued with a backslash is one line. */
  readonly lines: Line[] = [];
  readonly functions = new Map<string, Line[]>();

  constructor(assembled: Line[]) {
    for (const line of withoutComments(assembled)) {
      const previous = this.lines.at(-1);
      if (previous?.text.endsWith(' \\')) previous.text = previous.text.slice(0, -1) + line.text.trim();
      else if (line.file !== GENERATED_FILE) this.lines.push({ ...line });
    }
    let body: Line[] | undefined;
    for (const line of this.lines) {
      const name = /^(\w+)\(\) [{(]$/.exec(line.text)?.[1];
      if (name) {
        body = [];
        this.functions.set(name, body);
      }
      body?.push(line);
      if (/^[})]$/.test(line.text)) body = undefined;
    }
  }

  find(pattern: RegExp, lines = this.lines): Match[] {
    const everywhere = new RegExp(pattern, 'g');
    return lines.flatMap((line) => [...line.text.matchAll(everywhere)].map(([, ...groups]) => ({ line, groups })));
  }

  /** The lines of a function, and of all that it may call. */
  reachableFrom(name: string): Line[] {
    const reached = new Set([name]);
    for (const caller of reached) {
      for (const { groups } of this.find(/(\w+)/, this.functions.get(caller) ?? [])) {
        if (this.functions.has(groups[0])) reached.add(groups[0]);
      }
    }
    return [...reached].flatMap((reachedName) => this.functions.get(reachedName) ?? []);
  }

  /** The plain words that label the branches of `case` commands. */
  caseLabels(lines: Line[]): Match[] {
    return this.find(/^\s+([\w| ]+)\)(?: |$)/, lines).flatMap(({ line, groups }) =>
      groups[0].split(' | ').map((label) => ({ line, groups: [label] })),
    );
  }
}
