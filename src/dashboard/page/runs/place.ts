// The list opens again where the user left it. The place is a run, since others may have come above it meanwhile.

export interface Place {
  /** As `keyOf` gives it. */
  key: string;
  /** How far its row was from the top of the window. */
  top: number;
  hasFocus: boolean;
}

let left: Place | undefined;

/** Notes the row that has the focus, or else the first one in the window. */
export function rememberPlace(list: HTMLElement): void {
  const rows = [...list.querySelectorAll<HTMLElement>('li')];
  const isInWindow = (row: HTMLElement) => {
    const { top, bottom } = row.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const focused = rows.find((row) => row.contains(document.activeElement) && isInWindow(row));
  const row = focused ?? (scrollY > 0 ? rows.find(isInWindow) : undefined);
  left = row && { key: row.dataset.key as string, top: row.getBoundingClientRect().top, hasFocus: row === focused };
}

/** A place is given only once. */
export function takePlace(): Place | undefined {
  const place = left;
  left = undefined;
  return place;
}
