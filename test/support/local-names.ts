import program from '../../remote/main.sh';

const declarations = program.match(/^ +local .*/gm).join(' ');
// Apptainer's own start script overwrites `key`.
const names = [...new Set(declarations.match(/(?<= )[a-z]\w*(?=[ =]|$)/g))].filter((name) => name !== 'key');

/** A variable for every name that a local of the cluster side has. Users may export any of them. */
export const namedLikeLocals = Object.fromEntries(names.map((name) => [name, `my-${name}`]));

export const exportThem = `export ${names.map((name) => `${name}=my-${name}`).join(' ')}`;

/** Prints those that have another value, and then `checked`. */
export const checkThem = `for NAME in ${names.join(' ')}; do
    [[ \${!NAME} == my-$NAME ]] || echo "$NAME is wrong"
  done
  echo checked`;
