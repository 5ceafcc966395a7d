# Applies to every module, test files included.
version: "2"

run:
  build-tags: [deploy, lab, nvidia_gpu_one_core]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Files are only read, so closing one cannot lose anything.
      exclude-functions: ["(*os.File).Close"]
    thelper:
      tb: {name: false}
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/otelcol-gpu/otelcol-gpu

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
