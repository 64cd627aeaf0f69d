# This workflow has never run on GitHub. Its Linux job runs the script that the project is tested with, on Arm.
# Nothing at all has run on Windows or macOS, so expect those jobs to find things at first.
name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Let bubblewrap run Debian's Blenders
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  linux-gl-41:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      MESA_GL_VERSION_OVERRIDE: "4.1"
      MESA_GLSL_VERSION_OVERRIDE: "410"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: scripts/test --only host -p support.strict tests/renderer

  # The renderer and its files, and then the extension under the bpy wheel. tests/commands needs a Blender program.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Mesa, as the runner has no GPU
        if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v1
      - run: python scripts/test --only host tests/renderer tests/test_docs.py
      - if: ${{ !cancelled() }}
        run: python scripts/test --only 4
