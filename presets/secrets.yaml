# Bans on credentials and keys. It grants nothing, so any policy can extend it.
version: 1

deny:
  read: &secrets
    - match:
        - "**/.env*"
        - "**/?*.env{,~,.local,.bak,.backup,.old,.orig,.save,.sw?}"
        - "**/{.dev.vars*,.flaskenv,#*.env*#,#.dev.vars*#}"
      except:
        - "**/{.env*[._-]{example,sample,template,tmpl,dist,schema},*.{example,sample,template}}"
        - "**/*{example,sample,template}.env"
        - &packages "**/{node_modules,site-packages,vendor/bundle/*,vendor/?*.*/*}/**" # the last two are Bundler's and Go's
        - &vendored "vendor/*/*/**" # Composer's and Cargo's, whose layout tells nothing further down
      unless: harmless
      reason: It holds secrets. Its template, such as .env.example, is open
    - match:
        - "**/*.{pem,key,p8,p12,pfx,ppk,jks,keystore}"
        - "**/*.{pem,key}{[~#],.bak,.old,.orig,.sw?}"
        - "**/id_{rsa,dsa,ecdsa,ed25519}{,~,.bak,.old}"
      except: ["**/{cacert,ca-bundle,public,*.pub}.pem", *packages, *vendored]
      unless: harmless
      reason: It is a key
    - match:
        - "**/.{npmrc,pypirc,netrc,pgpass,git-credentials,secrets}"
        - "**/{secrets.json,secrets.toml,credentials.json}{,~,.bak}"
        - "**/{client_secret*.json,service-account*.json,*.tfstate,*.tfstate.backup}"
      except: ["**/*[._-]{example,sample,template}.json", *packages, *vendored]
      unless: harmless
      reason: It holds credentials
    - match:
        - ~/.{ssh,gnupg,aws,azure,kube,password-store,netrc,git-credentials,pgpass,npmrc,pypirc,vault-token}
        - ~/.config/{gh,gcloud,op,rclone,git/credentials}
        - ~/.{docker/config.json,cargo/credentials*,gem/credentials,terraform.d/credentials*}
        - ~/.{claude/.credentials.json,codex/auth.json,gemini/oauth_creds.json,qwen/oauth_creds.json}
        - ~/{.local/share/keyrings,.local/share/opencode/auth.json,Library/Keychains}
        - ~/{.mozilla,.config/{google-chrome,chromium,BraveSoftware,microsoft-edge}}
        - ~/Library/{Safari,Cookies,Application Support/{Google/Chrome,Firefox}}
        - /etc/{shadow*,gshadow*,ssh/*_key,ssl/private}
      reason: It holds credentials
  write: *secrets
