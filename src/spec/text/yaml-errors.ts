import type { YAMLError } from 'yaml';

/** Names the likely cause of a syntax error, where the parser only names its symptom. */
export function explainYamlError(error: YAMLError, text: string): { offset: number; message: string; hint: string } {
  const [offset] = error.pos;
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  const line = text.slice(start, start + 2000).split('\n', 1)[0] ?? '';
  const explained = (message: string, hint: string) => ({ offset, message, hint });

  if (error.code === 'TAB_AS_INDENT' || /^ *\t/.test(line)) {
    return explained('YAML does not allow tabs for indentation.', 'Indent with spaces.');
  }
  if (/[“”„‘’]/.test(line)) return explained('YAML does not take curly quotes as quotes.', `Retype them as " or '.`);
  if (line.includes('\u00a0'))
    return explained('YAML takes a no-break space as text.', 'Retype the spaces on this line.');
  if (/^\s*\/[/*]/.test(line))
    return explained('This is not a comment in YAML or JSON.', 'Start it with #, or remove it.');
  const word = /[^\s,["']*\{\w+\}[^\s,\]"']*/.exec(line.replace(/"[^"]*"|'[^']*'/g, ''))?.[0];
  if (word) return explained(`YAML cannot read the unquoted ${word} here.`, `Put it in quotes: "${word}".`);
  if (error.code === 'TAG_RESOLVE_FAILED') {
    return explained('YAML reads a word that starts with ! as a tag.', 'Put the value in quotes.');
  }
  const hint =
    error.code === 'BLOCK_AS_IMPLICIT_KEY'
      ? 'Check the indentation. A value that holds ": " needs quotes, or a block that starts with |.'
      : 'Check the indentation, quotes and brackets on this line and the one before.';
  return explained(`Broken YAML: ${error.message.replace(/\.$/, '')}.`, hint);
}
