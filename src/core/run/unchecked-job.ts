import type { View } from "../sandbox/mounts/trees.ts";
import type { Session } from "../sandbox/session.ts";

const LOOK_EVERY_MS = 500;

export const HOW_TO_KEEP = "To keep them, start the command with `&` or in the background.";

/**
 * Ends a job once a secret appears that its mounts do not hide. This is for a job that a command left unexpectedly:
 * its reads do not stop at the supervisor, and a seccomp filter cannot be changed afterwards.
 */
export function endAtNewSecret(session: Session, view: View, gone: Promise<void>, stop: () => Promise<void>): void {
  const look = async (): Promise<void> => {
    if (!(await view.showsSecret().catch(() => true))) return;
    forget();
    session.news.add(
      `Processes that an earlier command left running were ended, because they could have read a new secret file. ${HOW_TO_KEEP}`,
    );
    await stop();
  };
  const timer = setInterval(() => session.track(look()), LOOK_EVERY_MS).unref();
  const forget = (): void => {
    clearInterval(timer);
    session.beforeCommand.delete(look);
  };
  session.beforeCommand.add(look);
  void gone.then(forget);
}
