version: "2"
run:
  build-tags: [live]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, gochecksumtype, gocritic, misspell, nilerr, revive, unconvert, unparam]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gochecksumtype:
      default-signifies-exhaustive: false
    depguard:
      rules:
        model-is-pure:
          files: ["**/model/**", "!$test"]
          deny:
            - {pkg: highwater/harness, desc: the model never touches real Kafka}
            - {pkg: highwater/reports, desc: imports run from reports to the model}
            - {pkg: highwater/suites, desc: imports run from suites to the model}
            - {pkg: github.com/twmb, desc: the model uses no Kafka client}
            - {pkg: github.com/docker, desc: the model uses no Docker client}
            - {pkg: github.com/testcontainers, desc: the model uses no Docker client}
            - {pkg: net$, desc: the model uses no network}
        reports-read-the-model-only:
          files: ["**/reports/**", "!$test"]
          deny:
            - {pkg: highwater/harness, desc: reports render judged runs}
            - {pkg: highwater/suites, desc: reports render judged runs}
        harness-is-below-its-callers:
          files: ["**/harness/**", "!$test"]
          deny:
            - {pkg: highwater/suites, desc: imports run from suites to the harness}
            - {pkg: highwater/reports, desc: only the command renders reports}
            - {pkg: github.com/onsi/ginkgo, desc: the engine also serves the command}
        recording-never-sees-the-prediction:
          files:
            - "**/harness/internal/runner/**"
            - "**/harness/internal/observer/**"
            - "**/harness/internal/cluster/**"
            - "**/harness/internal/relay/**"
            - "**/harness/internal/feed/**"
            - "**/harness/internal/load/**"
            - "**/harness/internal/proctree/**"
            - "**/harness/internal/recorder/**"
            - "**/harness/internal/script/**"
            - "**/harness/internal/segment/**"
            - "**/harness/internal/wire/**"
            - "**/harness/internal/wiretap/**"
            - "!$test"
          list-mode: lax
          allow: [highwater/model/scenario, highwater/model/trace]
          deny:
            - {pkg: highwater/model, desc: a run is recorded first and judged afterwards}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [revive], text: dot-imports}
formatters:
  enable: [gofmt]
