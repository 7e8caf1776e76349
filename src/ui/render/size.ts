const UNITS = ["kB", "MB", "GB", "TB"];

export function sizeText(bytes: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log10(bytes) / 3), 1), UNITS.length);
  const number = bytes / 1000 ** power;
  return `${number.toFixed(power > 1 && number < 10 ? 1 : 0)} ${UNITS[power - 1]}`;
}
