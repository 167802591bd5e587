version: "2"

run:
  build-tags: [e2e, bench, soak]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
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
    # Imports run from the operator and the plugin, through controller, act and observe, to rules and model.
    depguard:
      rules:
        pure:
          files: ["**/internal/model/**", "**/internal/rules/**", "**/internal/bridge/bridgeconfig/**", "**/internal/bridge/inject/**", "**/internal/bridge/ledger/**", "!**/gendocs/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/text
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/utils/
            - sigs.k8s.io/yaml
            - leaseguard.io/leaseguard/api/
            - leaseguard.io/leaseguard/internal/bridge/bridgeconfig
            - leaseguard.io/leaseguard/internal/bridge/inject
            - leaseguard.io/leaseguard/internal/bridge/ledger
            - leaseguard.io/leaseguard/internal/model/
            - leaseguard.io/leaseguard/internal/rules/
          deny:
            - {pkg: net$, desc: model and rules do no I/O}
            - {pkg: net/http, desc: model and rules do no I/O}
            - {pkg: os, desc: model and rules do no I/O}
        model-and-observe:
          files: ["**/internal/model/**", "**/internal/observe/**", "**/internal/bridge/**", "!$test"]
          deny:
            - {pkg: leaseguard.io/leaseguard/internal/rules, desc: rules come after the snapshot}
        readers:
          files: ["**/internal/observe/**", "**/internal/cli/**", "**/internal/bridge/**", "!$test"]
          deny:
            - {pkg: leaseguard.io/leaseguard/internal/act, desc: only the controller acts}
        pipeline:
          files: ["**/internal/**", "!**/internal/operator/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: leaseguard.io/leaseguard/internal/cli, desc: the programs import the pipeline}
            - {pkg: leaseguard.io/leaseguard/internal/controller, desc: the programs import the pipeline}
            - {pkg: leaseguard.io/leaseguard/internal/operator, desc: the programs import the pipeline}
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
