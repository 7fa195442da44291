- id: addonlint
  name: addonlint
  description: Lint the Kubernetes system addons that kops and kubespray render
  entry: addonlint check
  language: rust
  # A cluster is judged whole, so the hook takes its paths from `args`, not the changed files.
  pass_filenames: false
