/** The socket in a call's folder through which confined git asks for a login. */
export const LOGINS_SOCKET = "git-logins";

export type SignatureFormat = "openpgp" | "ssh";

/** Objects and signatures are in base64. Any confined process can send these, so no field is believed. */
export interface SignRequest {
  readonly kind: "sign";
  readonly format: SignatureFormat;
  /** The key as git names it: an id, a path, or the text of a public key. */
  readonly key: string;
  readonly object: string;
}

export interface VerifyRequest {
  readonly kind: "verify";
  readonly format: SignatureFormat;
  readonly signature: string;
  readonly object: string;
  /** For SSH: the file of allowed signers, who is to have signed, and when. No `principal` asks who did. */
  readonly signers?: string;
  readonly principal?: string;
  readonly time?: string;
}

interface FetchRequest {
  /** A server listens at that address inside the sandbox. */
  readonly isListening: boolean;
}

export interface SshRequest extends FetchRequest {
  readonly kind: "ssh";
  readonly destination: string;
  readonly port?: string;
  readonly path: string;
  readonly isVersion2: boolean;
  /** `core.sshCommand`, as confined git sees it. */
  readonly command?: string;
}

export interface HttpRequest extends FetchRequest {
  readonly kind: "http";
  readonly url: string;
  /** It was tried without the user's login. */
  readonly hasFailed: boolean;
}

export type LoginRequest = SignRequest | VerifyRequest | SshRequest | HttpRequest | { readonly kind: "default-key" };
export type LoginMessage = LoginRequest | { readonly input: string } | { readonly inputEnded: true };

/** Ends a request. */
export type LoginAnswer =
  | { readonly status: number }
  /** No login of the user's applies, so the real program runs in the sandbox. */
  | { readonly confined: true }
  | { readonly tryWithout: true }
  /** The name of a socket in the call's folder that serves the repository over HTTP. */
  | { readonly relay: string };

export type LoginReply = LoginAnswer | { readonly stdout: string } | { readonly stderr: string } | { started: true };

export const CONFINED: LoginAnswer = { confined: true };

export const OTHER_KEY = "Git asked for another key than the user's own. The user can name theirs in user.signingkey.";
