# A day's work without a prompt: all that `ci` allows, and a question about anything else.
version: 1
extends: [ci]
otherwise: ask

allow:
  delete:
    - $IGNORED # undo keeps them
    - reason: vendored packages
      match: "**/vendor/**"
      except: ["**/{src,app,lib,assets,static,public,scripts,js,css}/**/vendor"] # these were put there by hand
  shell:
    - $STATUS # of containers, clusters and cloud logins
    - gh api # a request that may change something is asked about below

ask:
  spawn:
    - { match: $WIPES, reason: Undo cannot bring that back }
  write:
    - { match: .vscode/settings.json, reason: It can change what your editor and its agent run }
    - reason: It runs when you log in or open a terminal
      match:
        - ~/.{profile,bashrc,bash_profile,bash_login,zshrc,zshenv,zprofile}
        - ~/{.config/{fish,autostart,systemd},.local/bin,Library/LaunchAgents}
  shell: # after your yes, these run outside the sandbox, with your logins
    - reason: It acts outside this machine
      match:
        - git push
        - git subtree push
        - git lfs push
        - git send-email
        - npm publish
        - npm unpublish
        - npm deprecate
        - pnpm publish
        - yarn publish
        - yarn npm publish
        - bun publish
        - deno publish
        - lerna publish
        - changeset publish
        - vsce publish
        - cargo publish
        - cargo yank
        - uv publish
        - poetry publish
        - pdm publish
        - hatch publish
        - flit publish
        - gradle publish
        - dotnet nuget push
        - twine upload
        - gem push
        - pod trunk push
        - mvn deploy
        - ssh
        - scp
        - sftp
        - aws
        - az
        - gcloud
        - kubectl
        - helm
        - terraform apply
        - terraform destroy
        - pulumi
        - vercel
        - netlify deploy
        - wrangler deploy
        - firebase deploy
        - fly
        - heroku
      except:
        - $STATUS
        - "* --version"
        - "* --help"
        - "* version"
        - npm publish --dry-run
        - pnpm publish --dry-run
        - cargo publish --dry-run
        - helm lint
        - helm template
    - reason: It changes something on GitHub
      match:
        [
          gh api --method,
          gh workflow run,
          gh secret,
          gh repo fork,
          gh pr ready,
          gh run rerun,
          gh run cancel,
          gh * create,
          gh * edit,
          gh * merge,
          gh * close,
          gh * reopen,
          gh * comment,
          gh * review,
          gh * delete,
          gh * upload,
        ]
    - reason: It reaches another host than GitHub
      match: ["gh api *://*", gh api --hostname]
      except: ["gh api https://api.github.com/*"]
    - reason: It acts above this user
      match: [sudo, doas, su, pkexec, docker, docker-compose, podman, systemctl, launchctl, crontab, shutdown, reboot]
      except: [$STATUS, "* --version", "* --help", docker -v, podman -v]

sandbox:
  servers:
    [
      npm run dev,
      npm start,
      pnpm dev,
      yarn dev,
      bun dev,
      vite dev,
      next dev,
      python -m http.server,
      python3 -m http.server,
    ]
