"""Derives addonlint's catalogs from the tags of kops and kubespray. CONTRIBUTING.md says how to run it."""
