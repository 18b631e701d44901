interface Props {
  label: string;
  value: string | undefined;
  options: readonly string[];
  /** The label of the option that selects nothing. */
  none?: string;
  /** Text to show before each option. */
  prefix?: string;
  onChange(value: string): void;
}

export function Select({ label, value = '', options, none, prefix = '', onChange }: Props) {
  // The value comes from the URL, so it may not be among the options.
  const all = value && !options.includes(value) ? [...options, value] : options;
  return (
    <select
      aria-label={label}
      title={value || undefined}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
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
