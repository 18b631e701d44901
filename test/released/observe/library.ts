// The package's exports, and every member, parameter and union case that its declarations lead to.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { must } from '../../support/package.js';
import { repository } from '../../support/repository.js';
import { buildRelease, RELEASES } from '../releases.js';

export async function observeLibrary(build: string) {
  return [...(await exportedValues(build)), ...(await exportedTypes(build))];
}

async function exportedValues(build: string) {
  const program = `for (const [name, value] of Object.entries(await import('sortie'))) console.log(name, 'is a', typeof value)`;
  // From its own folder, a package resolves its name through the exports of its package.json.
  const output = await must(process.execPath, ['--input-type=module', '-e', program], { cwd: build });
  return output.trimEnd().split('\n');
}

async function exportedTypes(build: string) {
  // Imported by path, since the compiler cannot be bundled into record.ts.
  const compiler = createRequire(join(repository, 'package.json')).resolve('typescript/sync');
  const ts = await import(pathToFileURL(compiler).href);
  const firstIndex = readFileSync(join(await buildRelease(RELEASES[0]), 'dist/types/index.d.ts'), 'utf8');
  const firstNames = new Set(firstIndex.match(/\w+/g));
  const api = new ts.API({ cwd: repository });
  try {
    const entry = join(build, 'dist/types/index.d.ts');
    const program = api.createProgram([entry], { strict: true, types: ['node'] });
    const { checker } = program.getProject();
    const module = checker.getSymbolAtLocation(program.getSourceFile(entry));
    const typesFolder = join(build, 'dist/types');
    return describeExports(checker.getExportsOfModule(module), { ts, checker, typesFolder, firstNames });
  } finally {
    api.close();
  }
}

/**
 * Facts such as `Run.kill(1).task: number`. Only the types that the first release exported are referred to by name.
 * Others appear by their shape, so renaming or exporting one loses no fact.
 */
function describeExports(exports, { ts, checker, typesFolder, firstNames }) {
  const facts: string[] = [];
  const exportedNames = new Map();
  const enclosing = new Set();
  const roots = [];
  for (const alias of exports) {
    const symbol = checker.getAliasedSymbol(alias);
    if (symbol.flags & ts.SymbolFlags.Value) roots.push([`typeof ${alias.name}`, checker.getTypeOfSymbol(symbol)]);
    if (symbol.flags & ts.SymbolFlags.Type) {
      const type = checker.getDeclaredTypeOfSymbol(symbol);
      roots.push([alias.name, type]);
      if (ts.isObjectType(type) && firstNames.has(alias.name)) exportedNames.set(type, alias.name);
    }
  }
  for (const [name, type] of roots) describeShape(name, type);
  // That a member may be undefined follows from its being optional.
  return facts.filter((fact) => !/\w: undefined$/.test(fact));

  function isOurs(symbol) {
    return symbol?.declarations.some(({ path }) => path.startsWith(typesFolder));
  }

  function describe(path, type) {
    if (exportedNames.has(type)) {
      facts.push(`${path}: ${exportedNames.get(type)}`);
    } else if (!enclosing.has(type)) {
      enclosing.add(type);
      describeShape(path, type);
      enclosing.delete(type);
    }
  }

  function describeShape(path, type) {
    if (ts.isUnionType(type) || ts.isIntersectionType(type)) {
      for (const part of type.getTypes()) describe(path, part);
    } else if (!ts.isObjectType(type)) {
      facts.push(`${path}: ${checker.typeToString(type)}`);
    } else if (isOurs(type.getSymbol()) || type.objectFlags & ts.ObjectFlags.Mapped) {
      describeMembers(path, type);
    } else {
      // A type of Node's or the language's, such as Promise.
      const name = type.getSymbol().name;
      facts.push(`${path}: ${name}`);
      const [element] = ts.isTypeReference(type) ? checker.getTypeArguments(type) : [];
      if (element && /Array$|^Promise$|^AsyncIterable$/.test(name)) describe(`${path}<${name}>`, element);
    }
  }

  function describeMembers(path, type) {
    for (const member of checker.getPropertiesOfType(type)) {
      // The compiler calls [Symbol.asyncDispose] `__@asyncDispose@123`.
      const name = member.name.replace(/^__@(\w+)@\d+$/, '[$1]');
      const isInherited = member.declarations.length > 0 && !isOurs(member);
      if (isInherited && name !== '[asyncDispose]') continue;
      facts.push(`${path}.${name} is ${member.flags & ts.SymbolFlags.Optional ? 'optional' : 'required'}`);
      if (!isInherited) describe(`${path}.${name}`, checker.getTypeOfSymbol(member));
    }
    for (const { valueType } of checker.getIndexInfosOfType(type)) describe(`${path}[key]`, valueType);
    for (const kind of [ts.SignatureKind.Call, ts.SignatureKind.Construct]) {
      for (const signature of checker.getSignaturesOfType(type, kind)) {
        for (const [position, parameter] of signature.getParameters().entries()) {
          describe(`${path}(${position})`, checker.getTypeOfSymbol(parameter));
        }
        describe(`${path}()`, signature.getReturnType());
      }
    }
  }
}
