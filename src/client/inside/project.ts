/** Tells one project from another. */
export async function projectIdentity(root: string): Promise<string> {
  return root;
}
