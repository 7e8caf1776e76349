/** How often something happened, with the range that its true rate lies in at 95% confidence. */
export interface Rate {
  readonly count: number;
  readonly of: number;
  readonly low: number;
  readonly high: number;
}

const Z_95 = 1.959964;

/** Wilson's score interval, which unlike the normal one does not shrink to nothing at 0 of 5. */
export function rateOf(count: number, of: number): Rate {
  const squared = Z_95 ** 2;
  const centre = count + squared / 2;
  const reach = Z_95 * Math.sqrt((count * (of - count)) / (of || 1) + squared / 4);
  const bound = (value: number): number => Math.abs(Math.round((value / (of + squared)) * 10_000)) / 10_000;
  return { count, of, low: bound(centre - reach), high: bound(centre + reach) };
}

/** Such as "2/8 25% (7–59%)". */
export function rateText({ count, of, low, high }: Rate): string {
  const percent = (part: number): number => Math.round(part * 100);
  return of === 0 ? "-" : `${count}/${of} ${percent(count / of)}% (${percent(low)}–${percent(high)}%)`;
}
