- id: redfirst
  name: redfirst check
  description: The staged change has a test that fails without it, and breaks nothing that passed.
  entry: redfirst check . --base HEAD --staged
  language: python
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
