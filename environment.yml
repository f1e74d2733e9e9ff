# What nvmelab needs. `make lock` resolves it into environment.lock, which `make` installs.
name: nvmelab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Measuring
  - fio
  - sysstat
  - jq
  # Analysis and reports
  - beautifulsoup4
  - ipykernel
  - ipython
  - ipywidgets
  - jinja2
  - jupyter_client
  - jupyter_core
  - jupyterlab
  - markdown-it-py
  - matplotlib-base
  - msgspec
  - nbclient
  - nbformat
  - numpy
  - openpyxl
  - pandas
  - papermill
  - platformdirs
  - plotly
  - rich
  - scipy
  - seaborn-base
  - tomlkit
  - typer
  - typst-py
  # Checks and packaging
  - bats-core
  - go-shfmt
  - hatchling
  - editables
  - hypothesis
  - mypy
  - nbval
  - pandas-stubs
  - pytest
  - pytest-xdist
  - pyyaml
  - ruff
  - selenium
  - shellcheck
