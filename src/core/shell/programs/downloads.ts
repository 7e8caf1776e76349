import { curlRequest, type RequestReader, wgetRequest } from "../http-request.ts";
import type { Invocation } from "../invocation.ts";
import type { Arguments } from "../options.ts";
import type { Programs } from "../program.ts";
import { after, concatenate, known, startOf, transformed, type Value, vague } from "../value.ts";

const CURL_DATA = "-[dHw] --data --data-ascii --data-binary --json --header --write-out";

export const downloadPrograms = (): Programs => ({
  curl: {
    informs: "--version -V --help",
    flags:
      "-[#046fgGiIkLnNOqRsSv] --compressed --create-dirs --fail --fail-early --fail-with-body --get --globoff --head --http1.0 --http1.1 --http2 --include --insecure --ipv4 --ipv6 --location --no-buffer --no-progress-meter --path-as-is --progress-bar --remote-name --remote-time --retry-all-errors --retry-connrefused --show-error --silent --ssl-reqd --tlsv1.2 --tlsv1.3 --verbose",
    options: {
      text: "-[AbCdeFHmoruwXYy] --connect-timeout --continue-at --cookie --data --data-ascii --data-binary --data-raw --data-urlencode --form --form-string --header --json --limit-rate --max-filesize --max-redirs --max-time --noproxy --oauth2-bearer --output --output-dir --proto --range --referer --request --retry --retry-delay --retry-max-time --url --user --user-agent --write-out",
      read: "-[ET] --cacert --cert --key --netrc-file --upload-file",
      write: "-[cD] --cookie-jar --dump-header --stderr --trace --trace-ascii",
      network: "-x --proxy",
      script: "-K --config",
    },
    refine: readCurl,
    examples: {
      "curl -fsSL example.com/x -o out": "network http://example.com/x; write out",
      "curl -O https://example.com/x.tgz": "network https://example.com/x.tgz; write x.tgz",
      "curl -d @.env -F f=@a https://example.com": "read .env; read a; network https://example.com",
      "curl file:///etc/hosts": "read /etc/hosts",
      'curl "https://example.com/$X"': "network https://example.com/",
      'curl "https://$X/"': "unknown",
      "curl --resolve example.com:443:10.0.0.1 https://example.com":
        "unknown; network http://example.com:443:10.0.0.1; network https://example.com",
    },
  },
  wget: {
    flags:
      "-[46cNqSv] -nc -nv --continue --no-check-certificate --no-clobber --no-verbose --quiet --server-response --show-progress --spider --timestamping --progress",
    options: {
      text: "-[PtTUw] --body-data --directory-prefix --header --method --password --post-data --timeout --tries --user --user-agent --wait",
      read: "--body-file --load-cookies --post-file",
      write: "-[aoO] --append-output --output-document --output-file --save-cookies",
      script: "-i --input-file --config",
    },
    refine(call, given) {
      for (const url of given.operands) {
        fetchUrl(call, url, "read", wgetRequest(call, given));
        if (given.has("-O --output-document --spider")) continue;
        call.use("write", concatenate([given.value("-P --directory-prefix") ?? ".", "/", remoteName(url)]));
      }
    },
    examples: {
      "wget -qO- https://example.com": "network https://example.com",
      "wget -P dir https://example.com/x": "network https://example.com/x; write dir/x",
    },
  },
});

function readCurl(call: Invocation, given: Arguments): void {
  const readAfter = (marker: RegExp, values: readonly Value[], end?: RegExp): void => {
    for (const value of values) {
      const start = startOf(value);
      const length = marker.exec(start)?.[0].length;
      const file = length === undefined ? undefined : after(value, length);
      if (file !== undefined)
        call.apply("read", end ? transformed(file, (name) => name.replace(end, "").replaceAll('"', "")) : file);
      else if (typeof value !== "string" && value.shape === undefined && marker.test(`${start}@`))
        call.unknown(`${value.text} may name a file to send.`);
    }
  };
  readAfter(/^@/, given.values(CURL_DATA));
  readAfter(/^[^=@]*@/, given.values("--data-urlencode"));
  readAfter(/^[^=]*=[@<]/, given.values("-F --form"), /;.*/s);
  for (const jar of given.values("-b --cookie")) if (!startOf(jar).includes("=")) call.apply("read", jar);
  if (given.has("-n")) call.use("read", `${call.analysis.surroundings.variables.HOME}/.netrc`);

  const urls = [...given.operands, ...given.values("--url")];
  const outputs = given.values("-o --output");
  const hides = (values: readonly Value[], pattern: RegExp): boolean =>
    values.some((value) => pattern.test(startOf(value)));
  if (
    hides(given.values("-w --write-out"), /%output/) ||
    hides(given.values("-F --form"), /=@.*,|headers=[@<]/) ||
    hides(given.values("-T --upload-file"), /[{[]/) ||
    hides(outputs, /#\d/) ||
    hides(urls, /^(?:\w+:\/\/)?[^/]*(?:\{|\[\w+-)|^file:.*[{[]/i)
  ) {
    call.unknown("It expands patterns itself.");
  }
  const request = curlRequest(call, given);
  for (const url of urls) fetchUrl(call, url, given.has("-T --upload-file") ? "write" : "read", request);
  const folder = given.value("--output-dir");
  for (const name of [...outputs, ...(given.has("-O --remote-name") ? urls.map(remoteName) : [])]) {
    call.apply("write", folder === undefined ? name : concatenate([folder, "/", name]));
  }
}

function fetchUrl(call: Invocation, url: Value, onFile: "read" | "write", request: RequestReader): void {
  const start = startOf(url);
  if (/^file:/i.test(start)) {
    const path = known(url)?.replace(/^file:(?:\/\/[^/]*)?|[?#].*/gi, "");
    call.use(onFile, path === undefined || path.includes("%") ? vague(start) : path);
  } else if (/^(?:\w+:\/\/)?[^/]*\\/.test(start)) call.unknown("Programs disagree on the host of this address.");
  else call.contact(start === "" || /^\w+:\/\//.test(start) ? url : concatenate(["http://", url]), request);
}

/** The name under which a download is saved. Programs differ on whether they decode it. */
function remoteName(url: Value): Value {
  if (typeof url !== "string" || url.includes("%")) return vague("the name in the address");
  return /^(?:\w+:\/\/)?[^/]+\/(?:[^?#]*\/)?([^/?#]+)(?:$|[?#])/.exec(url)?.[1] ?? "index.html";
}
