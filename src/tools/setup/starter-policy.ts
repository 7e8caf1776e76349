import { existsSync } from "node:fs";
import { join } from "node:path";
import { listed } from "../../core/model/text.ts";

interface ProjectKind {
  readonly name: string;
  readonly marks: readonly string[];
  readonly testCommand: string;
  readonly manual: string;
}

const KINDS: readonly ProjectKind[] = [
  { name: "Node.js", marks: ["package.json"], testCommand: "npm test", manual: "nodejs.org" },
  {
    name: "Python",
    marks: ["pyproject.toml", "setup.py", "requirements.txt"],
    testCommand: "pytest",
    manual: "docs.python.org",
  },
  { name: "Rust", marks: ["Cargo.toml"], testCommand: "cargo test", manual: "docs.rs" },
  { name: "Go", marks: ["go.mod"], testCommand: "go test", manual: "pkg.go.dev" },
  { name: "Ruby", marks: ["Gemfile"], testCommand: "bundle exec rake", manual: "docs.ruby-lang.org" },
  { name: "Maven", marks: ["pom.xml"], testCommand: "mvn test", manual: "maven.apache.org" },
];

/** A project's first policy. It grants only what `base` does, and shows what this kind of project may want to add. */
export function starterPolicy(project: string, base = "coding"): string {
  const kinds = KINDS.filter(({ marks }) => marks.some((mark) => existsSync(join(project, mark))));
  const each = (field: "testCommand" | "manual", otherwise: string): string =>
    kinds.map((kind) => kind[field]).join(", ") || otherwise;
  const title = `${listed(kinds.map(({ name }) => name))} project`.trim();
  const summary = `# The coding preset lets them work here and fetch packages, and keeps secrets from them. It asks before they
# delete your files, reach elsewhere, push or publish.
`;
  return `# What AI agents may do in this ${title}. After a change, run \`ambit trust\`.
version: 1

${base === "coding" ? summary : ""}extends: [${/^\w+$/.test(base) ? base : JSON.stringify(base)}]

# allow:
#   read: [../shared-notes]
#   network: [${each("manual", "docs.example.com")}]
#   shell: [${each("testCommand", "make test")}] # runs unconfined and unasked: only for hosts without a sandbox
# deny:
#   write: [migrations]
`;
}
