/** `text` as a URL, if it names a host and has one of these protocols, such as `https:`. */
export function addressWith(protocols: readonly string[], text: string): URL | undefined {
  const address = URL.canParse(text) ? new URL(text) : undefined;
  return address?.hostname && protocols.includes(address.protocol) ? address : undefined;
}
