import { AmbitError, LimitError } from "../../core/model/errors.ts";
import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { type KnownServer, recogniseServer } from "../known-servers/known-servers.ts";
import { envelopeOf } from "./client-link.ts";
import type { Definitions } from "./definitions.ts";
import { type Request, stringOf } from "./message.ts";
import { SERVER_KEY } from "./protocol.ts";
import type { ServerLink } from "./server-link.ts";

const MAX_PAGES = 1000;

export function toolsIn(page: Fields | undefined): Fields[] {
  return Array.isArray(page?.tools) ? page.tools.map(fieldsOf) : [];
}

/** A server's declared identity and tools. */
export class Catalogue {
  /** The reference server that this one was recognised as. It stays so, or a server could shed its mappings. */
  known: KnownServer | undefined;
  readonly #link: ServerLink;
  readonly #definitions: Definitions;
  readonly #onListed: (tools: readonly string[]) => void;
  readonly #tools = new Map<string, Fields>();
  #identity: unknown;
  #complete: Promise<void> | undefined;

  /** `onListed` gets the names of all tools, each time that the list is complete. */
  constructor(link: ServerLink, definitions: Definitions, onListed: (tools: readonly string[]) => void) {
    this.#onListed = onListed;
    this.#link = link;
    this.#definitions = definitions;
  }

  definitionOf(tool: string): Fields | undefined {
    return this.#tools.get(tool);
  }

  noteIdentity(result: Fields | undefined): void {
    this.#identity ??= fieldsOf(result?.serverInfo ?? fieldsOf(result?._meta)[SERVER_KEY]).name;
  }

  /** Takes note of a page that the client asked for, and completes the list if that was only a part. */
  notePage(page: Fields, request: Request): Promise<void> {
    this.#add(page);
    if (request.params?.cursor == null && page.nextCursor == null) {
      this.#noteWholeList();
      this.#complete = Promise.resolve();
    }
    return this.completed(request);
  }

  /** The server says that its tools changed. */
  expire(): void {
    this.#complete = undefined;
  }

  /** A client may call a tool without having listed it, so Ambit asks for the list itself where it must. */
  completed(request: Request): Promise<void> {
    this.#complete ??= this.#load(request).catch((error) => {
      this.expire();
      throw error;
    });
    return this.#complete;
  }

  /** Where the server starts relative paths from. It is asked each time, since a client's roots can change that. */
  async firstFolder(tool: string, request: Request): Promise<string> {
    const answer = await this.#link.query("tools/call", { ...envelopeOf(request), name: tool, arguments: {} });
    const [block] = Array.isArray(answer?.result?.content) ? answer.result.content : [];
    const folder = /^\/.*/m.exec(stringOf(fieldsOf(block).text))?.[0];
    if (folder === undefined) throw new AmbitError("The server names no folder to start from. Use an absolute path.");
    return folder;
  }

  async #load(request: Request): Promise<void> {
    let cursor: unknown;
    // Some servers end every page with the same cursor, such as an empty one.
    const seen = new Set<unknown>();
    do {
      if (seen.add(cursor).size > MAX_PAGES)
        throw new LimitError(`The server's list of tools has more than ${MAX_PAGES} pages.`);
      const page = (await this.#link.query("tools/list", { ...envelopeOf(request), cursor }))?.result;
      this.#add(page);
      cursor = page?.nextCursor;
    } while (cursor != null && !seen.has(cursor));
    this.#noteWholeList();
  }

  #add(page: Fields | undefined): void {
    this.noteIdentity(page);
    const tools = toolsIn(page);
    this.#definitions.observe(tools);
    for (const tool of tools) this.#tools.set(stringOf(tool.name), tool);
  }

  #noteWholeList(): void {
    const names = [...this.#tools.keys()];
    this.known ??= recogniseServer(this.#identity, names);
    this.#onListed(names);
  }
}
