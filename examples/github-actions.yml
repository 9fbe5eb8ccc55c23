# A job for your own project: copy it to .github/workflows/dla.yml. It expects a copy of dlashim as
# a submodule in third_party/. This has passed actionlint, but has not been run on GitHub.
name: Test on the fake DLA

on: [push, pull_request]

permissions:
  actions: read
  contents: read
  security-events: write

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y g++ git libdw1 make python3-venv
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Install dlashim
        run: |
          git config --global safe.directory '*'
          python3 -m venv /opt/dla
          /opt/dla/bin/pip install "./third_party/dlashim[onnx]"
          echo /opt/dla/bin >>"$GITHUB_PATH"
      - run: dlashim build -- make
      - name: Run
        run: >-
          dlashim run --strict --expect-tasks 1 --allow-from known.txt --sarif plain.sarif
          --onnx model.onnx -- ./app model.dla
      - name: Run with delays
        if: ${{ !cancelled() }}
        run: >-
          dlashim run --delays --allow-from known.txt --sarif delays.sarif
          --onnx model.onnx -- ./app model.dla
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('plain.sarif') }}
        with:
          sarif_file: plain.sarif
          category: dlashim
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('delays.sarif') }}
        with:
          sarif_file: delays.sarif
          category: dlashim-delays
