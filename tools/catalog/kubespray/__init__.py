"""Renders kubespray's templates with its own defaults, through Ansible's filters."""
