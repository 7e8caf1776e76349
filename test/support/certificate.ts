import { execFileSync } from "node:child_process";
import { needPrograms } from "./needs.ts";

const REQUEST =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=localhost -addext subjectAltName=DNS:localhost,DNS:api.invalid,IP:::ffff:7f00:1";

/** Makes a server's self-signed certificate in a world's project, as the files `key` and `cert`. */
export function selfSigned(world) {
  needPrograms("openssl");
  execFileSync("openssl", REQUEST.split(" "), { cwd: world.project, stdio: "ignore" });
  return { key: world.read("key"), cert: world.read("cert") };
}
