# A nightly campaign that fails only on a new error. docs/nightly.md says how to adapt it.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  SEED: ${{ github.run_id }}
  SHARDS: 4
  TIME: 45m

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path . --root installed
      - uses: actions/upload-artifact@v4
        with:
          name: backedge
          path: installed/bin/backedge

  shard:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        release: [toolchain, "20"]
        shard: [1, 2, 3, 4]
    env:
      RELEASE: ${{ matrix.release }}
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: backedge
      - run: sudo install backedge /usr/local/bin
      - if: matrix.release != 'toolchain'
        run: sudo apt-get update && sudo apt-get install -y "llvm-$RELEASE"
      - uses: actions/cache@v4
        with:
          path: shard/corpus
          key: corpus-${{ matrix.release }}-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.release }}-${{ matrix.shard }}-
      - name: Fuzz
        run: |
          llvm=()
          [ "$RELEASE" = toolchain ] || llvm=(--llvm "$RELEASE")
          backedge fuzz "${llvm[@]}" --guided --seed "$SEED" --shard "$SHARD/$SHARDS" --time "$TIME" --out shard
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.release }}-${{ matrix.shard }}
          path: |
            shard
            !shard/corpus
          retention-days: 3

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        release: [toolchain, "20"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: backedge
      - run: sudo install backedge /usr/local/bin
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ matrix.release }}-*
          path: shards
      - name: Merge
        run: |
          status=0
          backedge merge shards/* --out merged --known findings/known --fail-on error || status=$?
          backedge report merged --known findings/known
          cat merged/summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.release }}
          path: merged
