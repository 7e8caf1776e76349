import { join } from "node:path";
import { withLock } from "../os/lock.ts";
import { newRecordId } from "./ids.ts";
import { readStored, writeStored } from "./json-file.ts";
import { FOLDER_ID } from "./layout.ts";

/** Tells one state folder from another. Its path cannot, since containers have the same paths. */
export function folderId(stateFolder: string): string {
  const file = join(stateFolder, FOLDER_ID.path);
  return withLock(`${file}.lock`, () => {
    const stored = readStored<{ id: string }>(file, FOLDER_ID.version);
    if (stored) return stored.id;
    const id = newRecordId();
    writeStored(file, FOLDER_ID.version, { id });
    return id;
  });
}
