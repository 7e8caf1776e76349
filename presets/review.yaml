# Read a project and say what is in it. Nothing in the project changes, and nobody is asked.
version: 1
extends: [secrets]
otherwise: deny

allow:
  read:
    - .
    - $GIT
    - $TEMP
    - reason: system folders and toolchains
      match:
        - $TOOLCHAINS
        - /{bin,sbin,lib,lib32,lib64,usr,opt,etc,nix,snap,System,Library,Applications}
        - /proc/{cpuinfo,meminfo,version,loadavg,uptime}
        - /sys/{devices/system/cpu,fs/cgroup} # how many processors and how much memory a program may use
        - /var/{cache/fontconfig,lib/dpkg}
        - ~/.{nvm,fnm,volta,bun,deno,pyenv,rbenv,asdf,sdkman,rustup,cargo,ghcup,elan,juliaup,pixi}
        - ~/.local/{bin,lib,share/{mise,uv,pnpm,pipx,fnm,fonts}}
        - ~/{go,.gitconfig,.gitignore_global,.config/git}
    - reason: downloaded packages and browsers
      match:
        - ~/.{npm/_cacache,yarn/berry,m2/{repository,wrapper},gradle/{caches,wrapper,jdks},nuget/packages}
        - ~/{.cache,Library/Caches}/{ms-playwright,puppeteer,Cypress,electron,selenium,node,node-gyp,pnpm,yarn,pip,uv}
  write: [$TEMP]
  delete: [$TEMP]
  spawn: ["*"] # what each program reads, writes and contacts is still decided
  shell: # these need your login, so they run outside the sandbox
    - gh auth status
    - gh cache list
    - gh issue list
    - gh issue status
    - gh issue view
    - gh label list
    - gh pr checks
    - gh pr diff
    - gh pr list
    - gh pr status
    - gh pr view
    - gh release list
    - gh release view
    - gh repo view
    - gh run list
    - gh run view
    - gh run watch
    - gh search
    - gh status
    - gh workflow list
    - gh workflow view

deny:
  spawn:
    - { match: [gh auth token, gh auth status --show-token, gh auth status -t], reason: It prints your login }

undo:
  output: [$TEMP]
