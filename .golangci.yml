version: "2"

run:
  build-tags: [e2e, bench, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - ginkgolinter
    - gocognit
    - gocritic
    - intrange
    - loggercheck
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    ginkgolinter:
      forbid-focus-container: true
    gocognit:
      min-complexity: 25
    govet:
      enable: [nilness, unusedwrite]
    staticcheck:
      # QF1008 would drop an embedded field from a selector, where naming it says what is meant.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowed-packages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/onsi/gomega/gstruct]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A Ginkgo container is one function that holds many specs.
      - path: _test\.go
        linters: [gocognit]

formatters:
  enable: [goimports]
  settings:
    goimports:
      local-prefixes: [leaseguard.io/leaseguard]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
