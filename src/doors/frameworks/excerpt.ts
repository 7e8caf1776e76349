/** The most characters that one result puts into a model's context. */
export const LONGEST_RESULT = 100_000;

export function capped(result: string, advice: string): string {
  return result.length <= LONGEST_RESULT ? result : `${result.slice(0, LONGEST_RESULT)}\n[Cut short. ${advice}]`;
}

/** Stops reading once the cap is passed, so a source of any size takes little memory. */
export async function beginningOf(chunks: AsyncIterable<string> | readonly string[]): Promise<string> {
  let beginning = "";
  for await (const chunk of chunks) {
    beginning += chunk;
    if (beginning.length > LONGEST_RESULT) break;
  }
  return beginning;
}

/** The text of `count` lines from line `from`, in pieces. The first line is 1. */
export async function* linesOf(chunks: AsyncIterable<string>, from: number, count: number): AsyncGenerator<string> {
  let line = 1;
  for await (const chunk of chunks) {
    for (const piece of chunk.split(/(?<=\n)/)) {
      if (line >= from) yield piece;
      if (piece.endsWith("\n") && ++line >= from + count) return;
    }
  }
}
