declare module '*.sh' {
  const text: string;
  export default text;
  /** Of the text. The build works it out, which would otherwise take milliseconds at every start. */
  export const hash: string;
}
