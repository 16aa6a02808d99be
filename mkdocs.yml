site_name: symcep
site_description: Bayes-factor tests whose error probabilities are also frequentist

theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2

extra_css: [site/style.css]
exclude_docs: |
  *.py
  __pycache__/

hooks: [docs/site/hooks.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            separate_signature: false

markdown_extensions:
  - tables
  - toc:
      permalink: true
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
      inline_syntax: [dollar]
      block_syntax: [dollar]

validation:
  omitted_files: warn
  anchors: warn

nav:
  - Home: index.md
  - the-test.md
  - Analysing data:
      - tutorial-data.md
      - choosing.md
      - other-software.md
      - data.md
      - linear-models.md
      - counts.md
      - screens.md
      - files.md
      - planning.md
      - monitoring.md
      - losses.md
      - comparing.md
  - Your own models:
      - tutorial.md
      - declaring.md
      - vectors.md
      - rules.md
      - formulas.md
      - checking.md
      - modules.md
      - documents.md
  - Exact numbers:
      - tutorial-values.md
      - values.md
      - tables.md
      - test-vectors.md
      - misprints.md
  - Reference:
      - api.md
      - speed.md
      - accuracy.md
      - development.md
