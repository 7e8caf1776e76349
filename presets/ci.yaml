# Build, test and change a project with nobody to ask: what would need a person is refused.
version: 1
extends: [review]
otherwise: deny

allow:
  write: [., $GIT]
  delete:
    - $CREATED # what this session made
    - reason: regenerable output
      match:
        - "**/{node_modules,.cache,.next,.nuxt,.turbo,.vite,.parcel-cache,.svelte-kit,.nyc_output}/**"
        - "**/{__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.venv,*.egg-info,.gradle}/**"
        - "{dist,coverage,target,venv,htmlcov}/**"
        - "**/{*.pyc,*.o,*.tsbuildinfo,.eslintcache,.coverage,.DS_Store}"
    - reason: regenerable output
      match: "**/{dist,coverage}/**"
      except: ["**/src/dist", "**/{src,lib,app,internal,pkg,test,tests,docs}/**/coverage"] # these are source
  network: [$REGISTRIES]

undo:
  output:
    - "**/{dist,build,out,coverage,htmlcov,target,venv,.venv,.tox,*.egg-info,.gradle,.nyc_output}"
    - "**/{.cache,.next,.nuxt,.turbo,.vite,.parcel-cache,.svelte-kit,.pytest_cache,.mypy_cache,.ruff_cache}"
    - "**/{*.tsbuildinfo,.eslintcache,.coverage,.DS_Store}"
