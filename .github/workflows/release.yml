# Builds an archive and a wheel for each system, and tries each wheel on the demo. It publishes nothing: the files are
# artifacts of the run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      # So that the program starts without the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

      # On Linux this builds in a container with an old glibc, so that the program runs on older systems too.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: stable
          manylinux: "2_28"
          args: --profile dist --out wheels

      - name: Run the demo from the wheel
        run: |
          python -m pip install --no-index --find-links wheels memdream
          memdream rewrite fixtures/demo/memory --plan fixtures/demo/plan.json --out "$RUNNER_TEMP/demo"

      - name: Pack the archive
        run: |
          name="memdream-$TARGET"
          mkdir "$name" archives
          python -m zipfile -e wheels/*.whl unpacked
          cp unpacked/*.data/scripts/memdream* README.md LICENSE "$name"
          chmod +x "$name"/memdream*
          if [[ $RUNNER_OS == Windows ]]; then
            python -m zipfile -c "archives/$name.zip" "$name"
          else
            tar -czf "archives/$name.tar.gz" "$name"
          fi

      - uses: actions/upload-artifact@v7
        with:
          name: memdream-${{ matrix.target }}
          path: |
            archives/*
            wheels/*
          if-no-files-found: error
