// Asks the TypeScript compiler what src/index.ts exports, and describes it in Python's terms.
import { resolve } from 'node:path';
import { API, SignatureKind, SymbolFlags, TypeFlags } from 'typescript/sync';
import { pascalCase, pythonName } from './names.mjs';

/** Types that have a counterpart in Python, as an argument and as a result. */
const BUILT_IN = {
  AbortSignal: { input: 'Event' },
  Readable: { input: 'Readable' },
  Writable: { input: 'Writable' },
  Duplex: { output: 'socket' },
  Buffer: { input: 'bytes', output: 'bytes' },
  Uint8Array: { input: 'bytes', output: 'bytes' },
  Date: { output: 'datetime' },
};

/** A type without a name is named after the place where it first occurs. These are better. */
const BETTER_NAMES = {
  ClusterNode: 'Node',
  ClusterGpu: 'Gpu',
  ClusterPartition: 'Partition',
  ClusterRemoveRuns: 'RunFilter',
  RunFile: 'File',
  JobWorkdir: 'RemoteWorkdir',
  RunDialEndpoint: 'Endpoint',
};

/** TypeScript has one type of number. In Python it is an int, but for these. */
const FRACTIONAL = /(Seconds|Percent|Hours|Share|^UsageSampleCpus|^JobTime|Grow\w+)$/;
/** Arguments that also take a `pathlib.Path`. */
const LOCAL_PATHS = /(Cwd|To|File|Dotenv|^JobWorkdir|load(Source|Target))$/;

/** Returns the functions, the classes with methods, the records, the typed dicts and the aliases. */
export function readApi() {
  const compiler = new API({ cwd: process.cwd() });
  try {
    const [project] = compiler.createSnapshot({ openProjects: [resolve('tsconfig.json')] }).getProjects();
    return new ApiReader(project).read();
  } finally {
    compiler.close();
  }
}

class ApiReader {
  #api = { functions: [], classes: new Map(), records: new Map(), dicts: new Map(), aliases: new Map() };
  /** The members of each exported union, by its name. */
  #unions = new Map();
  /** Python's name for each object type that has been met. */
  #names = new Map();
  /** The lists and mappings that are being described. */
  #open = new Set();

  constructor(project) {
    this.project = project;
    this.checker = project.checker;
  }

  read() {
    const { checker } = this;
    const index = checker.getSymbolAtLocation(this.project.program.getSourceFile(resolve('src/index.ts')));
    const exported = checker.getExportsOfModule(index).map((symbol) => checker.getAliasedSymbol(symbol));
    exported.sort((a, b) => a.name.localeCompare(b.name, 'en'));
    for (const symbol of exported.filter(({ flags }) => flags & SymbolFlags.TypeAlias)) {
      const type = checker.getDeclaredTypeOfSymbol(symbol);
      if (type.flags & TypeFlags.Union && type.getTypes().every(({ flags }) => flags & TypeFlags.StringLiteral)) {
        this.#unions.set(symbol.name, type.getTypes());
        this.#api.aliases.set(symbol.name, { doc: this.#doc(symbol), type: literalOf(type.getTypes()) });
      }
    }
    for (const symbol of exported.filter(({ flags }) => flags & SymbolFlags.Function)) {
      this.#api.functions.push(this.#function(symbol, ''));
    }
    return this.#api;
  }

  /** Options become keyword arguments. So do the keys of a job, or of any other object that ends the arguments. */
  #function(symbol, owner) {
    const signatures = this.#signatures(this.checker.getTypeOfSymbol(symbol));
    if (signatures.length > 1) throw new Error(`${owner}.${symbol.name} has overloads, which Python cannot mirror.`);
    const place = owner + pascalCase(symbol.name);
    const parameters = [...signatures[0].getParameters()];
    const options = parameters.at(-1)?.name === 'options' ? this.#properties(this.#typeOf(parameters.pop())) : [];
    const described = parameters.map((each) => this.#field(each, place, 'input'));
    const keys = described.at(-1) && this.#api.dicts.get(described.at(-1).type);
    return {
      name: pythonName(symbol.name),
      doc: this.#doc(symbol),
      parameters: described,
      takesKeys: Boolean(keys?.fields.every(({ optional }) => optional)),
      options: options.map((each) => this.#field(each, place, 'input')),
      result: this.#type(signatures[0].getReturnType(), place, 'output'),
    };
  }

  #field(symbol, owner, direction) {
    const declaration = symbol.declarations[0]?.resolve(this.project);
    const optional = Boolean(symbol.flags & SymbolFlags.Optional || declaration?.questionToken);
    const place = owner + pascalCase(symbol.name);
    let type = this.#type(this.checker.getTypeOfSymbol(symbol), place, direction);
    if (direction === 'input') {
      // The compiler forgets an alias of `string`, so this one is looked for in the source.
      if (/^Duration\b/.test(declaration?.type?.getText() ?? '')) type = type.replace(/^str\b/, 'Duration');
      if (LOCAL_PATHS.test(place)) type = type.replace(/^(Sequence\[)?str\b/, '$1StrPath');
    }
    return { name: pythonName(symbol.name), type, optional, doc: this.#doc(symbol) };
  }

  /** `place` says where the type occurs. `direction` is 'input' for an argument and 'output' for a result. */
  #type(type, place, direction) {
    const { flags } = type;
    if (flags & TypeFlags.Union) return this.#union(type.getTypes(), place, direction);
    if (flags & TypeFlags.StringLiteral) return literalOf([type]);
    if (flags & TypeFlags.StringLike) return 'str';
    if (flags & TypeFlags.NumberLike) return FRACTIONAL.test(place) ? 'float' : 'int';
    if (flags & TypeFlags.BooleanLike) return 'bool';
    if (flags & (TypeFlags.Void | TypeFlags.Null | TypeFlags.Undefined)) return 'None';
    if (flags & (TypeFlags.Any | TypeFlags.Unknown)) return 'Any';
    if (flags & TypeFlags.TypeParameter) return 'T';
    return this.#object(type, place, direction);
  }

  #union(all, place, direction) {
    let members = all.filter(({ flags }) => !(flags & TypeFlags.Undefined));
    const parts = [];
    for (const [name, literals] of this.#unions) {
      if (!literals.every((literal) => members.includes(literal))) continue;
      parts.push(name);
      members = members.filter((member) => !literals.includes(member));
    }
    const literals = members.filter(({ flags }) => flags & TypeFlags.StringLiteral);
    if (literals.length > 0) parts.push(literalOf(literals));
    parts.push(...members.filter((each) => !literals.includes(each)).map((each) => this.#type(each, place, direction)));
    const distinct = [...new Set(parts)].sort((a, b) => (a === 'None') - (b === 'None'));
    return distinct.join(' | ').replace(/^str \| int \| bool\b/, 'Scalar');
  }

  #object(type, place, direction) {
    const { checker } = this;
    const name = type.getSymbol()?.name;
    const isInput = direction === 'input';
    if (Object.hasOwn(BUILT_IN, name)) {
      if (BUILT_IN[name][direction]) return BUILT_IN[name][direction];
      throw new Error(`${place}: Python has no counterpart of ${name} as an ${direction}.`);
    }
    const inner = (itsPlace) => this.#type(checker.getTypeArguments(type)[0], itsPlace, direction);
    if (name === 'Promise') return inner(place);
    if (name === 'AsyncIterable' || name === 'AsyncGenerator') return `Iterator[${inner(singular(place))}]`;
    if (checker.isArrayType(type)) {
      return `${isInput ? 'Sequence' : 'list'}[${this.#item(type, checker.getTypeArguments(type)[0], place, direction)}]`;
    }
    if (checker.isTupleType(type)) return `${isInput ? 'Sequence' : 'list'}[Any]`;

    const [signature] = this.#signatures(type);
    if (signature) return this.#callback(signature, place);

    const properties = this.#properties(type);
    const values = checker.getIndexInfosOfType(type)[0]?.valueType;
    const mapping = isInput ? 'Mapping' : 'dict';
    if (values) return `${mapping}[str, ${this.#item(type, values, place, direction)}]`;
    const keys = this.#unionNamed(properties);
    if (keys) return `${mapping}[${keys}, ${this.#type(this.#typeOf(properties[0]), singular(place), direction)}]`;

    if (properties.some((each) => each.flags & SymbolFlags.Method)) return this.#class(type);
    const own = this.#data(type, place, direction);
    // A whole record may be passed where only some of its fields are needed.
    if (!isInput || type.getAliasSymbol()?.name !== 'Pick') return own;
    return `${this.#type(type.getAliasTypeArguments()[0], place, 'output')} | ${own}`;
  }

  /** A container of itself, as in a type for any JSON, holds `Any`. A named type ends such a cycle by itself. */
  #item(container, item, place, direction) {
    const isNamed = this.checker.getPropertiesOfType(item).length > 0 && item.flags & TypeFlags.Object;
    if (isNamed && !this.checker.isArrayType(item)) return this.#type(item, singular(place), direction);
    if (this.#open.has(container)) return 'Any';
    this.#open.add(container);
    const described = this.#type(item, singular(place), direction);
    this.#open.delete(container);
    return described;
  }

  #callback(signature, place) {
    const types = signature.getParameters().map((each) => this.#typeOf(each));
    const passed = types.filter((each) => each.getSymbol()?.name !== 'AbortSignal');
    const result = this.#type(signature.getReturnType(), place, 'input');
    const parameters = passed.map((each) => this.#type(each, place, 'output'));
    return `Callable[[${parameters.join(', ')}], ${result === 'None' ? 'object' : result}]`;
  }

  #class(type) {
    const symbol = type.getSymbol();
    const { name } = symbol;
    if (this.#names.has(type)) return name;
    this.#names.set(type, name);
    const bases = this.checker.getBaseTypes(type);
    const parent = bases.find((base) => base.getSymbol().name !== 'AsyncDisposable');
    const inherited = parent ? this.#properties(parent).map((each) => each.name) : [];
    const own = this.#properties(type).filter((each) => !inherited.includes(each.name));
    const [methods, properties] = [true, false].map((wanted) =>
      own.filter(({ flags }) => Boolean(flags & SymbolFlags.Method) === wanted),
    );
    const isPromise = (each) => this.#typeOf(each).getSymbol()?.name === 'Promise';
    this.#api.classes.set(name, {
      doc: this.#doc(symbol),
      parent: parent && this.#class(parent),
      isDisposable: bases.some((base) => base !== parent),
      properties: properties.map((each) => ({ ...this.#field(each, name, 'output'), isPromise: isPromise(each) })),
      methods: methods.map((each) => this.#function(each, name)),
    });
    return name;
  }

  /** What users write is a typed dict, even where it comes back as a result. Any other result is a record. */
  #data(type, place, direction) {
    const symbol = type.getAliasTypeArguments().length > 0 ? undefined : (type.getAliasSymbol() ?? type.getSymbol());
    const ownName = symbol && !symbol.name.startsWith('__') ? symbol.name : undefined;
    const isWritten = Boolean(ownName && symbol.declarations[0].path.includes('/src/spec/'));
    const isDict = isWritten || direction === 'input';
    const properties = this.#properties(type);
    // Types without a name are the same if they are written alike.
    const identity = `${isDict} ${ownName ?? this.#spelling(properties)}`;
    if (this.#names.has(identity)) return this.#names.get(identity);

    let name = ownName && (isWritten || !isDict) ? ownName : (BETTER_NAMES[place] ?? place);
    if ([...this.#names.values()].includes(name)) name = place;
    for (let count = 2; [...this.#names.values()].includes(name); count++) name = `${place}${count}`;
    this.#names.set(identity, name);
    const fields = properties.map((each) => this.#field(each, name, isDict ? 'input' : 'output'));
    this.#api[isDict ? 'dicts' : 'records'].set(name, { doc: ownName && this.#doc(symbol), fields });
    return name;
  }

  #spelling(properties) {
    return properties.map((each) => `${each.name}: ${this.checker.typeToString(this.checker.getTypeOfSymbol(each))}`);
  }

  /** The exported union whose members are the names of these properties, as in `Record<RunState, number>`. */
  #unionNamed(properties) {
    const names = properties.map(({ name }) => name).sort();
    const matches = ([, literals]) => `${literals.map(({ value }) => value).sort()}` === `${names}`;
    return [...this.#unions].find(matches)?.[0];
  }

  /** Without those whose key is a symbol. */
  #properties = (type) => this.checker.getPropertiesOfType(type).filter(({ name }) => /^[a-z]/i.test(name));
  #typeOf = (symbol) => this.checker.getNonNullableType(this.checker.getTypeOfSymbol(symbol));
  #signatures = (type) => this.checker.getSignaturesOfType(type, SignatureKind.Call);
  #doc = (symbol) => symbol.getDocumentationComment(this.checker).replace(/\s+/g, ' ');
}

const literalOf = (types) => `Literal[${types.map(({ value }) => JSON.stringify(value)).join(', ')}]`;
const singular = (place) => place.replace(/(?<![su])s$|(?<=Gpu)s$/, '');
