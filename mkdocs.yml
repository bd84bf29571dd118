site_name: pymcmcpack
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            extensions: [docs/runtime_api.py]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_bases: false
            members: false

nav:
  - index.md
  - for-r-users.md
  - for-mlwin-users.md
  - Vignettes:
      - vignettes/bayes_in_ten_minutes.md
      - vignettes/from_mcmcpack.md
      - vignettes/from_mlwin.md
      - vignettes/binary_and_counts.md
      - vignettes/complex_models.md
      - vignettes/measurement.md
      - vignettes/breaks.md
      - vignettes/reporting_with_arviz.md
      - vignettes/simulation_study.md
  - Models:
      - regression.md
      - multilevel.md
      - complex-models.md
      - measurement.md
      - changepoints.md
      - other-models.md
  - Fitting:
      - formulas.md
      - priors.md
      - running.md
  - After the fit:
      - results.md
      - diagnostics.md
      - reporting.md
      - prediction.md
      - bayes-factors.md
  - Reference:
      - api.md
      - performance.md
      - calibration.md
      - limits.md
      - architecture.md
