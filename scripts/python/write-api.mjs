// Writes the Python source for what read-api.mjs has found. Ruff formats it afterwards.
import { pythonName } from './names.mjs';

const HEADER = '# Generated from the TypeScript library by `npm run generate`. Do not edit.';
/** The classes of python/sortie/_handles.py that add what only Python needs. */
const BASES = { Run: 'BaseRun', Cluster: 'BaseCluster' };
/** Where the names come from that generated code may use. */
const IMPORTS = {
  'collections.abc': ['Callable', 'Iterator', 'Mapping', 'Sequence'],
  dataclasses: ['dataclass'],
  datetime: ['datetime'],
  socket: ['socket'],
  threading: ['Event'],
  typing: ['Any', 'Literal', 'TypedDict'],
  '._basic_types': ['Duration', 'Readable', 'Record', 'Scalar', 'StrPath', 'T', 'Unpack', 'Writable'],
};
const DOC_WIDTH = 106;

export function typesModule({ aliases, dicts, records }) {
  const body = [
    ...[...aliases].map(([name, { type, doc }]) => [`${name} = ${type}`, ...docstring(doc)].join('\n')),
    ...sorted(dicts).map(typedDict),
    ...sorted(records).map(record),
  ];
  const doc = '"""What the library takes, as typed dicts, and what it returns, as frozen dataclasses."""';
  return moduleOf([doc], body, IMPORTS, [...aliases.keys(), ...dicts.keys(), ...records.keys()]);
}

export function apiModule({ functions, classes, aliases, dicts, records }) {
  const parentsFirst = sorted(classes).sort(([, a], [, b]) => Boolean(a.parent) - Boolean(b.parent));
  const body = [...parentsFirst.map(handleClass), ...functions.map((each) => functionLines(each).join('\n'))];
  const top = ['# mypy: disable-error-code="empty-body"', '"""The library\'s calls. `remote` gives each its body."""'];
  const imports = {
    ...IMPORTS,
    '._handles': ['BaseCluster', 'BaseRun', 'Disposable', 'Handle'],
    '._remote': ['remote', 'remote_property'],
    '.types': [...aliases.keys(), ...dicts.keys(), ...records.keys()].sort(),
  };
  return moduleOf(top, body, imports, [...classes.keys(), ...functions.map(({ name }) => name)]);
}

function moduleOf(top, body, imports, exported) {
  const code = body.join('\n').replace(/"""[\s\S]*?"""/g, '');
  const importLines = Object.entries(imports).flatMap(([module, names]) => {
    const used = names.filter((name) => new RegExp(`\\b${name}\\b`).test(code));
    return used.length > 0 ? `from ${module} import ${used.join(', ')}` : [];
  });
  if (code.includes('builtins.')) importLines.unshift('import builtins');
  const [own, standard] = [true, false].map((wanted) => importLines.filter((line) => line.includes(' .') === wanted));
  const all = `__all__ = ${JSON.stringify(exported.sort())}`;
  const sections = [[HEADER, ...top], ['from __future__ import annotations'], standard, own, [all]];
  return [...sections.map((lines) => lines.join('\n')), ...body].join('\n\n');
}

/** Python 3.10 can only mix required and optional keys by inheritance. */
function typedDict([name, { doc, fields }]) {
  const [optional, required] = [true, false].map((wanted) => fields.filter((field) => field.optional === wanted));
  const lines = (some) => some.flatMap((field) => [`${field.name}: ${field.type}`, ...docstring(field.doc)]);
  if (optional.length === 0) return classOf(`${name}(TypedDict)`, doc, lines(required));
  if (required.length === 0) return classOf(`${name}(TypedDict, total=False)`, doc, lines(optional));
  const base = classOf(`_${name}(TypedDict)`, '', lines(required));
  return `${base}\n\n${classOf(`${name}(_${name}, total=False)`, doc, lines(optional))}`;
}

function record([name, { doc, fields }]) {
  const lines = fields.flatMap((field) => [declaration(field), ...docstring(field.doc)]);
  return `@dataclass(frozen=True, kw_only=True, repr=False)\n${classOf(`${name}(Record)`, doc, lines)}`;
}

function handleClass([name, { doc, parent, isDisposable, properties, methods }]) {
  const bases = [parent ?? BASES[name], isDisposable && 'Disposable'].filter(Boolean);
  const members = [...properties.flatMap(propertyLines), ...methods.flatMap((each) => functionLines(each, 'self'))];
  const text = classOf(`${name}(${bases.join(', ') || 'Handle'})`, doc, members);
  // Within such a class, `list` is the method.
  return methods.some((method) => method.name === 'list') ? text.replace(/\blist\[/g, 'builtins.list[') : text;
}

function propertyLines({ name, type, doc, isPromise }) {
  if (['str', 'int', 'bool'].includes(type)) return [`${name}: ${type}`, ...docstring(doc)];
  const head = isPromise ? [] : ['@property'];
  const definition = `def ${isPromise ? `wait_${name}` : name}(self) -> ${type}:`;
  return [...head, '@remote_property', definition, ...indent([...docstring(doc), '...'])];
}

function functionLines({ name, doc, parameters, takesKeys, options, result }, self) {
  const last = parameters.at(-1);
  const positional = takesKeys ? [...parameters.slice(0, -1), { ...last, optional: true }] : parameters;
  const words = [
    self,
    ...positional.map(declaration),
    takesKeys && '/',
    options.length > 0 && '*',
    ...options.map(declaration),
    takesKeys && `**keys: Unpack[${last.type}]`,
  ];
  const documented = options.filter((option) => option.doc).map((option) => `${option.name}: ${option.doc}`);
  const body = [...docstring(doc, documented), '...'];
  return ['@remote', `def ${name}(${words.filter(Boolean).join(', ')}) -> ${result}:`, ...indent(body)];
}

function declaration({ name, type, optional }) {
  return optional ? `${name}: ${type.replace(/ \| None$/, '')} | None = None` : `${name}: ${type}`;
}

function classOf(head, doc, lines) {
  return [`class ${head}:`, ...indent([...docstring(doc), ...lines])].join('\n');
}

function docstring(summary, details = []) {
  const paragraphs = [summary, ...details].filter(Boolean).map(inPythonsWords);
  const lines = paragraphs.map((text) => text.match(new RegExp(`\\S.{0,${DOC_WIDTH}}(?= |$)`, 'g')));
  if (details.length > 0) lines.splice(summary ? 1 : 0, 0, [...(summary ? [''] : []), 'Options:']);
  const [first, ...rest] = lines.flat();
  if (!first) return [];
  return rest.length === 0 && !first.endsWith('"') ? [`"""${first}"""`] : [`"""${first}`, ...rest, '"""'];
}

function inPythonsWords(text) {
  return text
    .replaceAll('\\', '\\\\')
    .replace(/`([a-z]+[A-Z]\w*)`/g, (_, name) => `\`${pythonName(name)}\``)
    .replace(/\b([Rr])esolves( to)?\b/g, '$1eturns')
    .replace(/\b([Rr])ejects\b/g, '$1aises');
}

const indent = (lines) => lines.map((line) => line && `    ${line}`);
const sorted = (map) => [...map].sort(([a], [b]) => a.localeCompare(b, 'en'));
