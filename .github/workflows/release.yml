# Tests every change, and makes the release files. A tag vVERSION also drafts a release with them.
name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run --may-skip

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      matrix:
        target:
          - aarch64-linux-android
          - armv7-linux-androideabi
          - x86_64-linux-android
          - aarch64-unknown-linux-musl
          - x86_64-unknown-linux-musl
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: pip install -r packaging/requirements.txt
      - name: Build
        run: |
          binary=$(packaging/cross.sh "$TARGET")
          cp "$binary" "thumb-$TARGET"
      - name: Run the acceptance tests on it
        if: endsWith(matrix.target, '-musl')
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq qemu-user
          .ci/accept "thumb-$TARGET" "${{ startsWith(matrix.target, 'aarch64') && 'qemu-aarch64' || '' }}"
      - uses: actions/upload-artifact@v4
        with:
          name: thumb-${{ matrix.target }}
          path: thumb-${{ matrix.target }}
      - name: Build the tests for Termux
        if: contains(matrix.target, '-android')
        run: |
          packaging/cross.sh "$TARGET" release --test e2e
          find "target/$TARGET/release/deps" -name 'e2e-*' -type f -executable -exec cp {} e2e ';'
      - uses: actions/upload-artifact@v4
        if: contains(matrix.target, '-android')
        with:
          name: tests-${{ matrix.target }}
          path: e2e
          if-no-files-found: error

  package:
    needs: [test, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: thumb-*
          path: builds
          merge-multiple: true
      - name: Make the release files, and install from them
        run: |
          chmod +x builds/*
          native=builds/thumb-x86_64-unknown-linux-musl
          export HOMEPAGE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            test "$("$native" --version)" = "thumb ${GITHUB_REF_NAME#v}"
            export RELEASE_URL=$HOMEPAGE/releases/download/$GITHUB_REF_NAME
          fi
          builds=()
          for file in builds/*; do builds+=("${file#builds/thumb-}=$file"); done
          packaging/release.sh dist "$native" "${builds[@]}"
          sh dist/install.sh --prefix "$RUNNER_TEMP/prefix"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist

  termux:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: aarch64-linux-android, image: aarch64, platform: linux/arm64, runner: ubuntu-24.04-arm }
          - { target: armv7-linux-androideabi, image: arm, platform: linux/arm/v7, runner: ubuntu-24.04-arm }
          - { target: x86_64-linux-android, image: x86_64, platform: linux/amd64, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: dist
      - uses: actions/download-artifact@v4
        with:
          name: tests-${{ matrix.target }}
      - name: Install the release in Termux's image, and run the acceptance tests there
        # 32-bit bionic cannot take a higher process id, and calls personality(), which Docker's filter refuses.
        run: |
          sudo sysctl kernel.pid_max=65535
          docker run --rm --init --security-opt seccomp=unconfined --platform ${{ matrix.platform }} \
            --volume "$PWD:/thumb:ro" termux/termux-docker:${{ matrix.image }} \
            bash /thumb/.ci/termux /thumb/dist ${{ matrix.target }} /thumb/e2e

  publish:
    if: github.ref_type == 'tag'
    needs: termux
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
