import type { Disk } from "./host-disk.ts";

const MOST_KEPT = 64;

interface Answer {
  readonly question: keyof Disk;
  readonly path: string;
  readonly text: string;
}

/** Keeps what was worked out from the disk, for as long as the disk gives the same answers. */
export class DiskMemo<T> {
  readonly #known = new Map<string, { readonly answers: readonly Answer[]; readonly result: T }>();

  /** `key` stands for all else that `work` depends on. */
  get(key: string, disk: Disk, work: (disk: Disk) => T): T {
    const known = this.#known.get(key);
    if (known?.answers.every(({ question, path, text }) => String(disk[question](path)) === text)) return known.result;

    const answers = new Map<string, Answer>();
    const noted =
      <Question extends keyof Disk>(question: Question) =>
      (path: string): ReturnType<Disk[Question]> => {
        const answer = disk[question](path) as ReturnType<Disk[Question]>;
        answers.set(question + path, { question, path, text: String(answer) });
        return answer;
      };
    const result = work({
      exists: noted("exists"),
      realPath: noted("realPath"),
      kindOf: noted("kindOf"),
      canList: noted("canList"),
      namesIn: noted("namesIn"),
    });
    if (this.#known.size >= MOST_KEPT) this.#known.clear();
    this.#known.set(key, { answers: [...answers.values()], result });
    return result;
  }
}
