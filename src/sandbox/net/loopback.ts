export function isLoopbackName(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)$/.test(host);
}
