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
  - beautifulsoup4>=4.11
  - ipykernel>=6.29
  - ipython>=8.20
  - ipywidgets>=8.1
  - jinja2>=3.1.5
  - jupyter_client>=8.6
  - jupyter_core>=5.7
  - jupyterlab>=4.1
  - markdown-it-py>=3.0
  - matplotlib-base>=3.9.3
  - msgspec>=0.21
  - nbclient>=0.10
  - nbformat>=5.10.4
  - numpy>=2.3
  - openpyxl>=3.1.5
  - pandas>=3.0
  - papermill>=2.6
  - platformdirs>=4.0
  - plotly>=5.24
  - rich>=13.7
  - scipy>=1.15
  - seaborn-base>=0.13.2
  - tomlkit>=0.12
  - typer>=0.19
  - typst-py>=0.14.1
  # Checks and packaging
  - bats-core
  - go-shfmt
  - hatchling>=1.27
  - editables
  - hypothesis>=6.100
  - mypy>=1.20
  - nbval>=0.11
  - pandas-stubs>=3.0.0.260204
  - pytest>=8.0
  - pytest-xdist>=3.8
  - pyyaml>=6.0.1
  - ruff>=0.16.9
  - selenium>=4.20
  - shellcheck
