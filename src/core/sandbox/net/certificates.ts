// The X.509 library is large, so the build makes this one shared file, which is loaded on use.
import "reflect-metadata";
import { KeyObject, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

/** A certificate authority whose key exists only in this process's memory, and cannot be exported. */
export interface Authority {
  /** In PEM. */
  readonly certificate: string;
  /** A server's key and certificate, in PEM, for names and addresses. */
  issue(hosts: readonly string[]): Promise<{ key: string; cert: string }>;
}

export async function createAuthority(): Promise<Authority> {
  const [own, servers] = await Promise.all([newKeys(false), newKeys(true)]);
  const key = KeyObject.from(servers.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  const issuer = `O=Ambit, CN=Ambit sandbox ${randomBytes(4).toString("hex")}`;
  const sign = async (subject: string, { publicKey }: Keys, extensions: x509.Extension[]): Promise<string> => {
    const certificate = await x509.X509CertificateGenerator.create({
      issuer,
      subject,
      publicKey,
      signingKey: own.privateKey,
      signingAlgorithm: ALGORITHM,
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + 365 * DAY_MS),
      // Python's strict checks want both identifiers.
      extensions: [
        ...extensions,
        await x509.SubjectKeyIdentifierExtension.create(publicKey),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return certificate.toString("pem");
  };

  return {
    certificate: await sign(issuer, own, [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
    ]),
    issue: async (hosts) => ({
      key,
      cert: await sign("O=Ambit, CN=Ambit proxy", servers, [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension(hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
      ]),
    }),
  };
}

type Keys = webcrypto.CryptoKeyPair;

function newKeys(canExport: boolean): Promise<Keys> {
  return webcrypto.subtle.generateKey(ALGORITHM, canExport, ["sign", "verify"]);
}
