/** Client errors that are about the address, the login or the moment, so the same message may pass later. */
const NOT_ABOUT_THE_MESSAGE = [401, 404, 405, 407, 408, 410, 425, 429];
const BUSY = [429, 502, 503, 504];
const LONGEST_WAIT_MS = 3_600_000;

/** An answer that is no success, and what it tells the sender to do. */
export class HttpFailure extends Error {
  readonly status: number;
  /** From `Retry-After`, which gives seconds or a date. */
  readonly waitMs: number | undefined;

  constructor(host: string, status: number, retryAfter = "") {
    const asked = /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
    const waitMs = Number.isNaN(asked) ? undefined : Math.min(Math.max(asked, 0), LONGEST_WAIT_MS);
    super(`${host} answered ${status}${waitMs ? ` and asked for a wait of ${Math.ceil(waitMs / 1000)} s` : ""}`);
    this.status = status;
    this.waitMs = waitMs;
  }

  get isBusy(): boolean {
    return BUSY.includes(this.status);
  }
}

/** Whether the server turned down this very message, so that sending it again cannot help. */
export function isRejection(error: unknown): boolean {
  const status = error instanceof HttpFailure ? error.status : 0;
  return status >= 400 && status < 500 && !NOT_ABOUT_THE_MESSAGE.includes(status);
}
