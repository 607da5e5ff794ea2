# conda supplies Python and the compiled packages. pyproject.toml sets the version bounds,
# and pip adds the rest from it, so the two files cannot drift apart.
name: cslite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - numpy
  - scipy
  - numba
  - pywavelets
  - matplotlib-base
  - pandas
  - scikit-learn
  - cvxpy
  - jupyterlab
  - jupyterlab-myst  # renders a chapter's Markdown source, which is what Binder opens
  - pip
  - pip:
      - --editable .[lab,test]
