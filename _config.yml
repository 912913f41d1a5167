title: Test-time robustness for CLIP
author: the ttlkit contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, tests]

# The project's public address. Left empty, it is the git remote `origin`, if that is on GitHub.
# The Colab and repository buttons appear only when there is one.
repository:
  url: ""
  branch: main

execute:
  execute_notebooks: "off" # `make book` runs them first, as a step of their own
  stderr_output: remove

parse:
  myst_enable_extensions: [amsmath, attrs_inline, colon_fence, deflist, dollarmath, substitution]

sphinx:
  recursive_update: true # or `config` below replaces the theme's options, the Colab button among them
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon, sphinxarg.ext]
  local_extensions:
    chapters: book/_ext
    package_facts: book/_ext
    repository_buttons: book/_ext
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [drawer.js, search.js]
    copybutton_exclude: .linenos, .gp, .go # copy the commands, without a prompt or what they print
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    autodoc_typehints: none
    default_role: literal
    nb_render_markdown_format: myst
    myst_heading_anchors: 3
    myst_ref_domains: [std, py] # or sphinx-argparse warns of every link to a figure that it is no command
    nb_merge_streams: true
    html_theme_options:
      navbar_persistent: [] # or the search field appears twice
