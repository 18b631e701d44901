// Loads the yaml package, which is slow: import this file lazily.
import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type YAMLSeq,
} from 'yaml';
import { type ErrorCode, SortieError } from '../../core/errors.js';
import { isMap as isRecord, normalizeWord, YamlNull } from '../validation/plain-data.js';
import { formatKeyPath, type KeyPath, type Origin, quoted, withPrefix } from '../validation/source-location.js';
import { MAX_TASKS } from '../validation/task-count.js';
import { explainYamlError } from './yaml-errors.js';
import { COMPOSER_OPTIONS, LongLists } from './yaml-long-lists.js';

const MAX_DEPTH = 64;
/** In characters, with each value counted as at least 8. */
const MAX_EXPANDED_SIZE = 8_000_000;

/** Plain data in which every scalar is the text that was typed, so `1.10`, `no` and `1:30:00` stay as they are. */
export interface YamlDocument {
  value: unknown;
  origin: Origin;
}

/** A value with its aliases expanded, and how large and deep that makes it. */
interface Converted {
  value: unknown;
  size: number;
  depth: number;
}
/** Items of a list, and where in the text each starts. */
interface Items {
  values: unknown[];
  starts: number[];
  size: number;
  depth: number;
}
/** Where in the text each entry of a map starts. */
type Offsets = Map<string, { key: number; value: number }>;

const noItems = (): Items => ({ values: [], starts: [], size: 8, depth: 1 });

const STANDARD_TAG_PREFIX = 'tag:yaml.org,2002:';

/** A job file is read twice: for its clusters, and then to submit it. One that lists a long sweep takes seconds. */
let lastParsed: { key: string; documents: WeakRef<YamlDocument[]> } | undefined;

/** The documents of a YAML or JSON file, without the empty ones. Callers must not change them. */
export function parseYaml(text: string, label: string, code: ErrorCode): YamlDocument[] {
  const key = [label, code, text].join('\0');
  const documents = (lastParsed?.key === key && lastParsed.documents.deref()) || parseDocuments(text, label, code);
  lastParsed = { key, documents: new WeakRef(documents) };
  return documents;
}

function parseDocuments(text: string, label: string, code: ErrorCode): YamlDocument[] {
  const reader = new Reader(text, label, code);
  const composer = new Composer(COMPOSER_OPTIONS);
  const documents: YamlDocument[] = [];
  for (const document of composer.compose(reader.tokens())) {
    // The failsafe schema also warns of YAML's own tags, such as !!int. Those are allowed.
    const isStandardTag = (tag: string) => document.directives.tagName(tag, () => {})?.startsWith(STANDARD_TAG_PREFIX);
    const unknownTag = document.warnings.find(
      ({ code, pos }) => code === 'TAG_RESOLVE_FAILED' && !isStandardTag(text.slice(...pos)),
    );
    const problem = document.errors[0] ?? unknownTag;
    if (problem) {
      const { offset, message, hint } = explainYamlError(problem, text);
      throw reader.error(offset, message, hint);
    }
    const { value } = reader.convert(document.contents);
    const start = document.contents?.range[0] ?? 0;
    if (value instanceof YamlNull) continue;
    documents.push({ value, origin: { code, describe: (path, part) => reader.describe(value, start, path, part) } });
  }
  return documents;
}

/** The only document of a file. An empty file is an empty map. */
export function onlyDocument(documents: YamlDocument[], label: string, code: ErrorCode): YamlDocument {
  const [first, second] = documents;
  if (second) {
    throw new SortieError(code, `${second.origin.describe([])}: A second YAML document starts here.`, {
      hint: 'Remove the --- line before it. The steps of a pipeline go under the key jobs.',
    });
  }
  return first ?? { value: {}, origin: { code, describe: () => label } };
}

/** Turns YAML nodes into plain data, and remembers where each value was written. */
class Reader {
  private readonly lines = new LineCounter();
  private readonly anchors = new Map<string, Converted>();
  private readonly offsets = new WeakMap<object, Offsets>();
  private readonly itemStarts = new WeakMap<object, number[]>();
  /** The items that were taken from the parser early, by their list's offset. They follow that list's first item. */
  private readonly earlyItems = new Map<number, Items>();

  constructor(
    private readonly text: string,
    private readonly label: string,
    private readonly code: ErrorCode,
  ) {}

  /** Stops at deep nesting as soon as it is read, before the composer would recurse into it. */
  *tokens(): Generator<CST.Token> {
    this.lines.addNewLine(0);
    const parser = new Parser(this.lines.addNewLine);
    const longLists = new LongLists();
    for (const lexeme of new Lexer().lex(this.text)) {
      longLists.see(lexeme, parser.offset);
      yield* parser.next(lexeme);
      if (parser.stack.length > MAX_DEPTH + 2) throw this.tooDeep(parser.offset);
      const current = parser.stack.at(-1);
      const batch = longLists.takeBatch(current);
      if (current && batch) this.convertEarly(current.offset, batch);
    }
    yield* parser.end();
  }

  private convertEarly(listOffset: number, batch: ParsedNode[]): void {
    const items = this.earlyItems.get(listOffset) ?? noItems();
    this.earlyItems.set(listOffset, items);
    for (const node of batch) this.addItem(items, node, listOffset);
    if (items.values.length <= MAX_TASKS) return;
    const hint = 'A sweep can have 100,000 tasks. Split it into several runs, or give each task more work.';
    throw this.error(listOffset, 'This list has more than 100,000 items.', hint, 'too_large');
  }

  private addItem(items: Items, node: ParsedNode, listOffset: number): void {
    const { value, size, depth } = this.convert(node);
    items.values.push(value);
    items.starts.push(node.range?.[0] ?? listOffset);
    items.size += size;
    items.depth = Math.max(items.depth, depth + 1);
  }

  convert(node: ParsedNode | null): Converted {
    if (!node) return { value: new YamlNull(''), size: 8, depth: 0 };
    const [offset] = node.range;
    if (isAlias(node)) {
      const target = this.anchors.get(node.source);
      if (target) return target;
      const hint = `Define &${node.source} above it, or put the text in quotes.`;
      throw this.error(offset, `The alias *${node.source} has no anchor.`, hint);
    }
    const result = isScalar(node) ? this.scalar(node) : isSeq(node) ? this.list(node) : this.map(node);
    if (result.depth > MAX_DEPTH) throw this.tooDeep(offset);
    if (result.size > MAX_EXPANDED_SIZE) {
      throw this.error(offset, 'Aliases expand this to more than 8 MB.', 'Use fewer nested aliases.', 'too_large');
    }
    if (node.anchor) this.anchors.set(node.anchor, result);
    return result;
  }

  describe(root: unknown, start: number, path: KeyPath, part?: 'key'): string {
    let [value, offset] = [root, start];
    for (const step of path) {
      if (Array.isArray(value) && typeof step === 'number' && step < value.length) {
        offset = this.itemStarts.get(value)?.[step] ?? offset;
        value = value[step];
        continue;
      }
      const offsets = typeof value === 'object' && value ? this.offsets.get(value) : undefined;
      // The path has sortie's spelling of a key, which may not be the user's.
      const key = offsets?.has(`${step}`)
        ? `${step}`
        : [...(offsets?.keys() ?? [])].find((k) => normalizeWord(k) === normalizeWord(`${step}`));
      if (key === undefined) break;
      offset = offsets?.get(key)?.[part ?? 'value'] ?? offset;
      value = (value as Record<string, unknown>)[key];
    }
    return withPrefix(this.position(offset), formatKeyPath(part ? path.slice(0, -1) : path));
  }

  error(offset: number, message: string, hint: string, code = this.code): SortieError {
    return new SortieError(code, `${this.position(offset)}: ${message}`, { hint });
  }

  private scalar(node: ParsedNode & { source?: string; type?: string }): Converted {
    const typed = node.source ?? '';
    const plain = node.type === 'PLAIN';
    if (plain && /^[“”„‘’]/.test(typed)) {
      throw this.error(node.range[0], 'YAML does not take curly quotes as quotes.', `Retype them as " or '.`);
    }
    if (plain && typed.startsWith('\u00a0')) {
      throw this.error(node.range[0], 'This is a no-break space, which YAML takes as text.', 'Retype the spaces.');
    }
    const blank = plain && !node.tag && /^(~|null|Null|NULL|)$/.test(typed);
    return { value: blank ? new YamlNull(typed) : typed, size: Math.max(8, typed.length), depth: 0 };
  }

  private list(node: YAMLSeq.Parsed): Converted {
    const [start, end] = node.range;
    if (/^\[ *\d+,\d+(?:[,;] +\d+,\d+)+ *\]$/.test(this.text.slice(start, end))) {
      const hint = 'Use decimal points, or put a space after every comma.';
      throw this.error(start, 'This list seems to hold numbers with a decimal comma.', hint);
    }
    const items = this.earlyItems.get(start) ?? noItems();
    this.earlyItems.delete(start);
    const { values, starts } = items;
    const earlyCount = values.length;
    for (const item of node.items as ParsedNode[]) this.addItem(items, item, start);
    // The first item belongs before the early ones.
    values.unshift(...values.splice(earlyCount, 1));
    starts.unshift(...starts.splice(earlyCount, 1));
    this.itemStarts.set(values, starts);
    return { value: values, size: items.size, depth: items.depth };
  }

  private map(node: ParsedNode): Converted {
    const total = { size: 8, depth: 1 };
    const offsets: Offsets = new Map();
    const add = (child: ParsedNode | null) => {
      const { value, size, depth } = this.convert(child);
      total.size += size;
      total.depth = Math.max(total.depth, depth + 1);
      return value;
    };
    const value: Record<string, unknown> = Object.create(null);
    this.offsets.set(value, offsets);
    const merged: unknown[] = [];
    for (const pair of isMap(node) ? node.items : []) {
      const offset = pair.key?.range[0] ?? node.range?.[0] ?? 0;
      const read = add(pair.key);
      const key = read instanceof YamlNull ? read.text : read;
      if (typeof key !== 'string') throw this.error(offset, 'A key must be plain text.', 'Put { and [ in quotes.');
      const earlier = offsets.get(key);
      if (earlier) {
        const message = `Duplicate key ${quoted(key)}: line ${this.lines.linePos(earlier.key).line} has it too.`;
        throw this.error(offset, message, 'Keep one of them.');
      }
      const item = add(pair.value);
      if (key === '<<' && [item].flat().every(isRecord)) merged.push(item);
      else {
        offsets.set(key, { key: offset, value: pair.value?.range[0] ?? offset });
        value[key] = item;
      }
    }
    // `<<` merges other maps into this one. A map that is too large is refused anyway, so that work is skipped.
    const sources = total.size > MAX_EXPANDED_SIZE ? [] : (merged.flat() as Record<string, unknown>[]);
    for (const source of sources) {
      for (const [key, where] of this.offsets.get(source) ?? []) {
        if (offsets.has(key)) continue;
        offsets.set(key, where);
        value[key] = source[key];
      }
    }
    return { value, ...total };
  }

  private tooDeep(offset: number): SortieError {
    return this.error(offset, `This nests deeper than the limit of ${MAX_DEPTH}.`, 'Flatten it.', 'too_large');
  }

  private position(offset: number): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.label}:${line}:${col}`;
  }
}
