// Compares the bash program with src/protocol. The build fails on any mismatch.
import { agentJournalEntries, events, exitCauses, journalEntries } from '../../src/protocol/events.js';
import { type Operation, snakeCase } from '../../src/protocol/operation.js';
import { operations } from '../../src/protocol/operations.js';
import { planKeys, roleKeys } from '../../src/protocol/plan.js';
import { failureCodes } from '../../src/protocol/replies.js';
import { runtimes } from '../../src/protocol/runtimes.js';
import { storeNames } from '../../src/protocol/store.js';
import { controlRequests, frameKinds } from '../../src/protocol/wire.js';
import { type Line, problemAt } from './assemble.js';
import { type Match, ProgramText } from './program-text.js';

export function checkProtocol(assembled: Line[]): string[] {
  const program = new ProgramText(assembled);
  const checks = [checkOperations, checkWire, checkPlanKeys, checkRecords, checkStoreNames, checkDrivers];
  return checks.flatMap((check) => check(program));
}

/** The uses whose first group is not one of the declared names. */
function undeclared(what: string, uses: Match[], declared: readonly string[]): string[] {
  return uses
    .filter(({ groups }) => !declared.includes(groups[0]))
    .map(({ line, groups }) => problemAt(line, `the ${what} ${groups[0]} is not declared in src/protocol`));
}

/** Mismatches in both directions. */
function compare(what: string, uses: Match[], declared: readonly string[]): string[] {
  const unused = declared.filter((name) => !uses.some(({ groups }) => groups[0] === name));
  return [
    ...undeclared(what, uses, declared),
    ...unused.map((name) => `src/protocol declares the ${what} ${name}, which remote/ does not use`),
  ];
}

function checkOperations(program: ProgramText): string[] {
  const declared: Operation[] = Object.values(operations);
  const defined = program.find(/^((?:op|stream|commit)_\w+)\(\)/);
  const names = declared.map(({ name }) => name);
  return [
    ...compare('operation', defined, names),
    ...declared
      .filter(({ name }) => program.functions.has(name))
      .flatMap((operation) => [...checkArguments(program, operation), ...checkOutcomes(program, operation)]),
    ...compare('failure code', program.find(/\bfail (\w+) ["'$]/), failureCodes),
  ];
}

/** Each argument is copied into a variable with its declared name, as in `local run=$1`. */
function checkArguments(program: ProgramText, { name, args }: Operation): string[] {
  const body = program.functions.get(name);
  const fixedNames = Object.keys(args).filter((key) => args[key].itemSize === undefined);
  const list = Object.values(args).find((field) => field.itemSize !== undefined);
  const bindingsOf = (names: string[]) => names.map((key, index) => `${snakeCase(key)}=$${index + 1}`);
  const found = program.find(/\b(\w+=\$\d)(?: |$)/, body).map(({ groups }) => groups[0]);
  const problems = [...bindingsOf(fixedNames), ...bindingsOf(list?.itemNames ?? [])]
    .filter((binding) => !found.includes(binding))
    .map((binding) => problemAt(body[0], `${name} must take its arguments as declared, with ${binding}`));

  const labels = program.caseLabels(program.reachableFrom(name)).map(({ groups }) => groups[0]);
  const unhandled = (list?.stepNames ?? []).filter((step) => !labels.includes(step));
  return [...problems, ...unhandled.map((step) => problemAt(body[0], `${name} has no branch for the step ${step}`))];
}

function checkOutcomes(program: ProgramText, { name, reply }: Operation): string[] {
  const lines = program.reachableFrom(name);
  // A variable stands for the labels of the `case` branch that it is in.
  const labelsAbove = (line: Line) => {
    const labels = program.caseLabels(lines.slice(0, lines.indexOf(line)));
    return labels.filter((label) => label.line === labels.at(-1).line);
  };
  const uses = program
    .find(/\breply_outcome (\S+)/, lines)
    .flatMap((use) => (use.groups[0].includes('$') ? labelsAbove(use.line) : [use]));
  return compare(`${name} outcome`, uses, reply.outcomes ?? []);
}

function checkWire(program: ProgramText): string[] {
  const sent = program.find(/\b(?:send_text|send_output|pump) (\w+)/);
  // These come before the agent can send a frame in the usual way.
  const printed = ['boundary', 'lacking'];
  const requests = program.caseLabels(program.functions.get('serve_request') ?? []);
  const usualKinds = frameKinds.filter((kind) => !printed.includes(kind));
  return [...compare('frame', sent, usualKinds), ...compare('request', requests, controlRequests)];
}

function checkPlanKeys(program: ProgramText): string[] {
  const lines = program.lines.filter(({ file }) => file !== 'lib/plan.sh');
  const uses = [
    ...program.find(/\bCTX_PLAN\[([^\]]+)\]/, lines),
    ...program.find(/\bplan_(?:list|count|item) \S+ "?([^\s"]+)/, lines),
    ...program.find(/\bplan_forget (\S+)/, lines),
  ];
  const ofRun = uses.filter(({ groups }) => !groups[0].includes('.'));
  const ofRole = uses
    .filter(({ groups }) => groups[0].includes('.'))
    .map(({ line, groups }) => ({ line, groups: [groups[0].split('.').at(-1)] }));
  return [...compare('plan key', ofRun, Object.keys(planKeys)), ...compare('role key', ofRole, Object.keys(roleKeys))];
}

function checkRecords(program: ProgramText): string[] {
  const writtenEvents = program.find(/\brecord_event (\w+)(.*)/);
  const writtenEntries = program.find(/\brecord_in_journal \S+ (\w+)(.*)/);
  const causes = [
    ...program.find(/\bconclude (?:\S+|\$\(\(.*\)\)) ([a-z_]+)\b/),
    ...program.find(/\bblame_rank \S+ \S+ \S+ ([a-z_]+)\b/),
    ...program.find(/\b(?:begin_stage |STATE_CAUSE=)([a-z_]+)/),
  ];
  return [
    ...compare('event', writtenEvents, Object.keys(events)),
    ...compare('journal entry', writtenEntries, Object.keys(agentJournalEntries)),
    // record_event adds the attempt itself.
    ...writtenEvents.flatMap((use) => checkWrittenFields(use, declaredFields(events, use).slice(1))),
    ...writtenEntries.flatMap((use) => checkWrittenFields(use, declaredFields(journalEntries, use))),
    ...checkPatterns(program.find(/\bevent_pattern \w+ (\w+)(.*)/), events),
    ...checkPatterns(program.find(/\bjournal_pattern \w+ (\w+)(.*)/), journalEntries),
    ...undeclared('exit cause', causes, exitCauses),
  ];
}

const declaredFields = (layouts: object, { groups }: Match) => Object.keys(layouts[groups[0]] ?? {}).map(snakeCase);

const givenFields = ({ groups }: Match) => [...groups[1].matchAll(/ (\w+)=/g)].map(([, name]) => name);

function checkWrittenFields(use: Match, declared: string[]): string[] {
  if (givenFields(use).join() === declared.join()) return [];
  return [problemAt(use.line, `the fields of ${use.groups[0]} must be, in this order: ${declared.join(' ')}`)];
}

function checkPatterns(uses: Match[], layouts: object): string[] {
  const fieldProblems = uses.flatMap((use) => {
    const fields = givenFields(use).map((name) => ({ line: use.line, groups: [name] }));
    return undeclared(`${use.groups[0]} field`, fields, declaredFields(layouts, use));
  });
  return [...undeclared('record', uses, Object.keys(layouts)), ...fieldProblems];
}

/** Finds the names that follow the usual variables for each kind of folder. */
function checkStoreNames(program: ProgramText): string[] {
  const namesAfter = (folder: string) =>
    program.find(new RegExp(String.raw`${folder}"?/([a-z][\w-]*(?:\.json|\.sh|\.more|\.)?)`));
  const check = (what: string, folder: string, declared: readonly string[]) =>
    undeclared(what, namesAfter(folder), declared);
  const { store, run, unit, attempt } = storeNames;
  return [
    ...check('name in the store', String.raw`\$CTX_STORE`, store),
    ...check("name in a run's folder", String.raw`(?:\$run_dir|\$CTX_RUN_DIR|/runs/\$\w+)`, [...run, ...unit]),
    ...check("name in a unit's folder", String.raw`\$(?:unit_dir|CTX_UNIT_DIR)`, unit),
    ...check("name in an attempt's folder", String.raw`\$CTX_ATTEMPT_DIR`, attempt),
  ];
}

function checkDrivers(program: ProgramText): string[] {
  const drivers = new Set(Object.values(runtimes).map(({ driver }) => driver));
  return [...drivers]
    .flatMap((driver) => ['convert', 'workdir', 'entry', 'run'].map((verb) => `${driver}_${verb}`))
    .filter((name) => !program.functions.has(name))
    .map((name) => `src/protocol declares a runtime whose driver needs the function ${name} in remote/runtimes`);
}
