# Bans on credentials and keys. It grants nothing, so any policy can extend it.
version: 1

deny:
  read: &secrets
    - match: "**/.env*"
      except: ["**/.env*[._-]{example,sample,template,tmpl,dist,schema}", "**/{node_modules,site-packages}/**"]
      reason: It holds secrets. Its template, such as .env.example, is open
    - match: ["**/*.{pem,key,p12,pfx,jks,keystore}", "**/id_{rsa,dsa,ecdsa,ed25519}"]
      except: ["**/{cacert,ca-bundle,public,*.pub}.pem", "**/{node_modules,site-packages}/**"]
      reason: It is a key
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
