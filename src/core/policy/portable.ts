import { isWithin } from "../model/paths.ts";

export interface BaseFolders {
  readonly project: string;
  readonly home: string;
}

/** An absolute path or pattern as a policy in the project would write it. */
export function portable(path: string, { project, home }: BaseFolders): string {
  if (path === project) return ".";
  if (project !== "/" && isWithin(path, project)) return path.slice(project.length + 1).replace(/^[~$!\s]/, "./$&");
  return home !== "/" && isWithin(path, home) ? `~${path.slice(home.length)}` : path;
}
