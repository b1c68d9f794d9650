version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - nolintlint
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/forage-rl/forage/data/internal/source.Plan).Note # It returns what it has recorded.
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disable-checks-on-methods, disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: unreachable-code
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
