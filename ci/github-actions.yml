# The release gate in four shards. Copy this to .github/workflows/gate.yml.
name: gate

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # merge refuses shards whose toolchains differ, so all run the programs of one build.
  build:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked
      - run: cargo build --locked --package offemit --target x86_64-unknown-linux-gnu
        env:
          RUSTC_BOOTSTRAP: "1"
          RUSTFLAGS: -Zsanitizer=address
      # An artifact loses its files' modes unless it is an archive.
      - run: |
          mkdir programs
          cp target/release/offcheck target/release/offemit target/release/offgpu target/release/xtask programs/
          cp target/x86_64-unknown-linux-gnu/debug/offemit programs/offemit-asan
          tar -cf programs.tar programs
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: programs.tar
          overwrite: true

  shard:
    needs: build
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: 4
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: programs
      - run: tar -xf programs.tar
      - run: programs/xtask setup
      # Annotations come from the merged report, once for each cause.
      - run: >
          env -u GITHUB_ACTIONS programs/offcheck gate --asan-candidate programs/offemit-asan
          --shard "$SHARD/$SHARDS" --report "shards/$SHARD.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ github.run_attempt }}-${{ matrix.shard }}
          path: shards/

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: programs
      # Only this attempt's reports count, so rerun all jobs and not just the failed ones.
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-${{ github.run_attempt }}-*
          merge-multiple: true
      - run: tar -xf programs.tar
      - run: >
          programs/offcheck merge ./*.json
          --report report/gate.json --report report/gate.xml --report report/gate.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ github.run_attempt }}
          path: report/
