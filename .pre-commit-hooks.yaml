- id: addonlint
  name: addonlint
  description: Lint the Kubernetes system addons that kops and kubespray render
  entry: addonlint check
  language: python
  # A cluster is judged whole, so the hook takes its paths from `args`, not the changed files.
  pass_filenames: false
- id: addonlint-new
  name: addonlint (new findings)
  description: Fail on the findings that this commit causes
  entry: addonlint check --base HEAD --only-new
  language: python
  pass_filenames: false
