interface Props {
  label: string;
  value: string | undefined;
  options: readonly string[];
  /** The name of the option that chooses nothing. */
  none?: string;
  /** Goes before each option. */
  prefix?: string;
  onChange(value: string): void;
}

export function Choice({ label, value = '', options, none, prefix = '', onChange }: Props) {
  const all = value && !options.includes(value) ? [...options, value] : options;
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {none && <option value="">{none}</option>}
      {all.map((option) => (
        <option key={option} value={option}>
          {prefix}
          {option}
        </option>
      ))}
    </select>
  );
}
