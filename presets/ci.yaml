# Build, test and change a project with nobody to ask: what would need a person is refused.
version: 1
extends: [review]
otherwise: deny

allow:
  write: [., $GIT]
  delete:
    - $CREATED # what this session made
    - reason: regenerable output
      match: &regenerable
        - "**/{node_modules,dist,coverage,.cache,.next,.nuxt,.turbo,.vite,.parcel-cache,.svelte-kit,.nyc_output}/**"
        - "**/{__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.tox,.venv,*.egg-info,.gradle}/**"
        - "{target,venv,htmlcov}/**"
        - "**/{*.pyc,*.o,*.tsbuildinfo,.eslintcache,.coverage,.DS_Store}"
  network: [$REGISTRIES]

undo:
  skip: *regenerable
