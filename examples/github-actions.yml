# A job for your own project: copy it to .github/workflows/dla.yml, and put in the URL of your
# clone of dlashim. This has passed actionlint, but has not been run on GitHub.
name: Test on the fake DLA

on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "dlashim[onnx] @ git+https://example.com/dlashim.git"
      - run: dlashim build -- make
      - run: dlashim run --strict --expect-tasks 1 --onnx model.onnx -- ./app model.dla
