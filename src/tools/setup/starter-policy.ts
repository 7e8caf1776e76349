import { yamlItem } from "../../core/decide/exempting.ts";
import { listed } from "../../core/model/text.ts";
import type { Need } from "./needs/need.ts";
import { nodeManagerOf } from "./needs/packages.ts";
import { ProjectFiles } from "./needs/project-files.ts";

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

/** An item of a block list, where more is plain than in brackets. Formatters disagree on which quotes to use. */
function blockItem(text: string): string {
  return /^(?!null$)[\w./~][\w./~:@+*,()[\]\\-]*(?<!:)$/i.test(text) ? text : yamlItem(text);
}

/** Needs as lines of a policy. All but the `granted` are commented out, and so is a key with none of those under it. */
export function needLines(needs: readonly Need[], granted: readonly Need[]): string[] {
  const line = (under: readonly Need[], text: string): string =>
    under.some((need) => granted.includes(need)) ? text : `# ${text}`;
  return (["allow", "exempt"] as const).flatMap((section) => {
    // Prettier would indent a comment that stands above an item.
    const own = needs
      .filter((need) => need.section === section)
      .sort((a, b) => Number(granted.includes(b)) - Number(granted.includes(a)));
    const lists = [...new Set(own.map(({ op }) => op))].flatMap((op) => {
      const items = own.filter((need) => need.op === op);
      return [
        line(items, `  ${op}:`),
        ...items.map((need) => line([need], `    - ${blockItem(need.text)} # ${need.why}`)),
      ];
    });
    return own.length > 0 ? [line(own, `${section}:`), ...lists] : [];
  });
}

/** A project's first policy. It grants only what `base` does and what is `granted`, and shows what else it may want. */
export function starterPolicy(project: string, base: string, needs: readonly Need[], granted: readonly Need[]): string {
  const files = new ProjectFiles(project);
  const kinds = KINDS.filter(({ marks }) => marks.some((mark) => files.has(mark)));
  const each = (field: "testCommand" | "manual", otherwise: string): string =>
    kinds.map((kind) => kind[field]).join(", ") || otherwise;
  const title = `${listed(kinds.map(({ name }) => name))} project`.trim();
  const summary = `# The coding preset lets them work here and fetch packages, and keeps secrets from them. It asks before they
# delete your files, reach elsewhere, push or publish.
`;
  const tests = each("testCommand", "make test").replace(/^npm/, nodeManagerOf(files));
  const examples = `# allow:
#   read: [../shared-notes]
#   network: [${each("manual", "docs.example.com")}]
#   shell: [${tests}] # runs unconfined and unasked: only for hosts without a sandbox
`;
  const heading = "# The project's own files call for these. Check each before you take away its #.\n";
  const proposed = needLines(needs, granted).map((line) => `${line}\n`);
  const parts = [
    needs.length > granted.length ? heading + proposed.join("") : proposed.join(""),
    `${needs.some(({ section }) => section === "allow") ? "" : examples}# deny:\n#   write: [migrations]\n`,
  ];
  const extended = /^\w+$/.test(base) ? ` [${base}]` : `\n  - ${blockItem(base)}`;
  // Some versions of Prettier drop a blank line before the closing comments, so a bare # sets the parts apart.
  return `# What AI agents may do in this ${title}. After a change, run \`ambit trust\`.
version: 1

${base === "coding" ? summary : ""}extends:${extended}
${parts.map((part) => part && `#\n${part}`).join("")}`;
}
