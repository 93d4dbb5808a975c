# Copy this to .github/workflows/, and set the repository variable HIGHWATER_REPOSITORY to OWNER/NAME of Highwater's source.
name: Kafka scenarios

on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

env:
  # Files, folders or catalogue names. Empty means the whole catalogue.
  SCENARIOS: ""
  KAFKA: "3.9,4.4"

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.HIGHWATER_REPOSITORY }}
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make build
      - uses: actions/upload-artifact@v4
        with:
          name: highwater
          path: bin/highwater

  play:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # The last number is also the N of --shard below. All versions are in one batch, so the merge notices any missing shard.
        shard: [1, 2, 3, 4, 5, 6]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "21"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/highwater
            !~/.cache/highwater/runs
          key: highwater-${{ runner.os }}-${{ github.run_id }}-${{ matrix.shard }}
          restore-keys: highwater-${{ runner.os }}-
      - uses: actions/download-artifact@v5
        with:
          name: highwater
          path: ${{ runner.temp }}
      - name: Play this shard
        env:
          SHARD: ${{ matrix.shard }}
        run: |
          chmod +x "$RUNNER_TEMP/highwater"
          read -ra scenarios <<<"$SCENARIOS"
          "$RUNNER_TEMP/highwater" run "${scenarios[@]}" --kafka "$KAFKA" --strict --shard "$SHARD/6" --out shard
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard

  report:
    needs: play
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: highwater
      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: shards
      - name: Merge the shards
        run: |
          chmod +x highwater
          ./highwater report shards --strict --out report
      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: cat report/report.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
