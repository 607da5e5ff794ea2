# conda supplies Python. pip adds the rest from pyproject.toml, so the two files cannot drift apart.
name: cslite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - --editable .[lab,test]
      - jupyterlab-myst  # renders a chapter's Markdown source, which is what Binder opens
