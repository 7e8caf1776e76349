import { type Fields, fieldsOf } from "../../core/model/fields.ts";
import { type Request, stringOf } from "./message.ts";

/** What a client has set up in its session with a server, and a new session must be told again. */
export class SessionSetup {
  /** The parameters of `initialize`, with the version that was agreed. */
  handshake: Fields | undefined;
  /** The notifications by which this server would say that its lists have changed. */
  listNotices: readonly string[] = [];
  readonly #standing = new Map<string, Request>();

  /** The subscriptions and the log level. */
  get standing(): Request[] {
    return [...this.#standing.values()];
  }

  /** Takes note of a request that succeeded. */
  note(request: Request, result: Fields): void {
    const { method, params } = request;
    const subscription = `resource ${stringOf(params?.uri)}`;
    if (method === "logging/setLevel") this.#standing.set(method, request);
    else if (method === "resources/subscribe") this.#standing.set(subscription, request);
    else if (method === "resources/unsubscribe") this.#standing.delete(subscription);
    else if (method === "initialize") {
      this.handshake = { ...params, protocolVersion: result.protocolVersion };
      this.listNotices = ["tools", "prompts", "resources"]
        .filter((list) => fieldsOf(fieldsOf(result.capabilities)[list]).listChanged === true)
        .map((list) => `notifications/${list}/list_changed`);
    }
  }
}
